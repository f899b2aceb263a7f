"""What a model proves, as JSON and in sentences for someone who knows no theory."""

import re

from linmc._base.messages import confidence, counted, percent, percent_up, plural, quoted
from linmc._certificates import NoBound
from linmc._model.record import Record

_ID = re.compile(r"[_ .]?(id|uuid)$", re.IGNORECASE)


def bounds(record: Record, delta: float) -> dict[str, object]:
    """The keys on the bound that `train` and `verify` share."""
    certificate, guarantee, measured = record.proof
    void = certificate.reason if isinstance(certificate, NoBound) else None
    promised = None
    if guarantee:
        promise, name = guarantee.promise, promised_class(record)
        promised = {"kind": promise.kind, "class": name, "level": promise.level}
        promised["price"] = guarantee.price
    return {
        "risk_bound": None if void else certificate.bound(delta),
        "delta": delta,
        "bound_method": certificate.method,
        "bound_void": void,
        "reserved": len(record.reserve.rows) if record.reserve else 0,
        "counted": measured.n if measured else 0,
        "group": record.provenance.group,
        "position_bound": certificate.share_bound(delta) if record.options.sequential else None,
        "coverage": guarantee.price if guarantee and guarantee.abstains else None,
        "guarantee": promised,
    }


def promised_class(record: Record) -> str | None:
    guarantee = record.proof.guarantee
    return (
        None if guarantee is None or guarantee.target is None else record.spelt()[guarantee.target]
    )


def group_noun(record: Record) -> str | None:
    """What a group is called: a customer, if the column is customer_id."""
    if not record.provenance.is_grouped:
        return None
    noun = _ID.sub("", record.provenance.group or "").replace("_", " ").lower()
    return noun if noun.replace(" ", "").isalpha() else "group"


def new_examples(record: Record) -> str:
    """What a bound is about."""
    units, group = plural(record.kind.unit), group_noun(record)
    return f"the {units} of new {plural(group)}" if group else f"new {units}"


def at_most(record: Record, bound: float, delta: float) -> str:
    wrong = "have a wrong label" if record.options.sequential else "are wrong"
    return f"at most {percent_up(bound)} of {new_examples(record)} {wrong}, {confidence(delta)}"


def bound_sentences(record: Record, delta: float) -> list[str]:
    certificate, about = record.proof.certificate, new_examples(record)
    if isinstance(certificate, NoBound):
        return [f"There is no bound on its error on {about}, because {certificate.reason}."]
    if (bound := certificate.bound(delta)) > 0.9999:
        found = [f"The bound on its error on {about} is 100%, which says nothing."]
    else:
        found = [f"Proved: {at_most(record, bound, delta)}."]
    if record.options.sequential and (share := certificate.share_bound(delta)) is not None:
        wrong = f"on average at most {percent_up(share)} of the tags are wrong"
        found.insert(0, f"Proved: in {about}, {wrong}, {confidence(delta)}.")
    return found


def guarantee_sentences(record: Record) -> list[str]:
    guarantee = record.proof.guarantee
    return guarantee.sentences(promised_class(record), new_examples(record)) if guarantee else []


def assumptions(record: Record) -> list[str]:
    """What the bound assumes and pays for."""
    certificate, data, unit = record.proof.certificate, record.provenance, record.kind.unit
    if isinstance(certificate, NoBound):
        return []
    group, measured = group_noun(record), record.proof.measured
    draws = f"the {plural(group or unit)} are independent draws from the source of the new ones"
    found = [f"The bound assumes that {draws}{', as you said' * data.independent}."]
    if group and measured:
        column = f"Column {quoted(data.group or '')} was taken to name the {plural(group)}. "
        counts = f"One {unit} counts from each of {counted(measured.n, f'reserved {group}')}."
        found.append(column * data.group_guessed + counts)
    return found + certificate.remarks(unit)


def measured_sentence(record: Record) -> str | None:
    """The error on the reserve, or else on the training examples, beside that of guessing."""
    reserve, measured, summary = record.reserve, record.proof.measured, record.summary
    unit, tags = record.kind.unit, record.options.sequential
    guessing = summary and (summary.baseline_share if tags else summary.baseline_error)
    if reserve and measured:
        examples = f"{counted(measured.n, unit)} that were set aside to test it"
        if reserve.plan.rounds:
            error, tags = len(reserve.picked) / measured.n, False
            guessing, examples = summary and summary.baseline_error, f"{examples}, in some round"
        else:
            error = measured.wrong_share
    elif summary:
        error, tags = summary.wrong_examples / record.n_trained, False
        guessing = summary.baseline_error
        examples = f"{counted(record.n_trained, unit)} that it was trained on"
    else:
        return None
    sentence = f"The model is wrong on {percent(error)} of the {'tags in the ' * tags}{examples}"
    if summary and isinstance(guessing, float):
        commonest = quoted(record.spelt()[summary.commonest])
        sentence += f"; always guessing {commonest} is wrong on {percent(guessing)}"
    return f"{sentence}."
