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
        "guarantee_delta": guarantee.delta if guarantee else None,
        "independent": record.provenance.independent,
    }


def promised_class(record: Record) -> str | None:
    guarantee = record.proof.guarantee
    if guarantee is None or guarantee.target is None:
        return None
    return record.spelt()[guarantee.target]


def group_noun(record: Record) -> str | None:
    """What a group is called: a customer, if the column is customer_id."""
    if not record.provenance.is_grouped:
        return None
    noun = _ID.sub("", record.provenance.group or "").replace("_", " ").lower()
    return noun if noun.replace(" ", "").isalpha() else "group"


def new_examples(record: Record) -> str:
    """What a bound is about."""
    return f"new {plural(group_noun(record) or record.kind.unit)}"


def at_most(record: Record, bound: float, delta: float) -> str:
    units, group = plural(record.kind.unit), group_noun(record)
    about = f"a new {group}'s {units}" if group else f"new {units}"
    wrong = "have a wrong label" if record.options.sequential else "are wrong"
    mean = "on average " if group else ""
    return f"{mean}at most {percent_up(bound)} of {about} {wrong}, {confidence(delta)}"


def bound_sentences(record: Record, delta: float) -> list[str]:
    certificate, about = record.proof.certificate, new_examples(record)
    if isinstance(certificate, NoBound):
        return [f"There is no bound on its error on {about}, because {certificate.reason}."]
    if (bound := certificate.bound(delta)) > 0.9999:
        return [f"The bound on its error on {about} is 100%, which says nothing."]
    found = [f"Proved: {at_most(record, bound, delta)}."]
    if record.options.sequential and (share := certificate.share_bound(delta)) is not None:
        wrong = f"on average at most {percent_up(share)} of a new sequence's tags are wrong"
        found.insert(0, f"Proved: {wrong}, {confidence(delta)}.")
    if group_noun(record):
        units = plural(record.kind.unit)
        found.append(f"All {about} count alike in that, however many {units} they have.")
    return found


def guarantee_sentences(record: Record) -> list[str]:
    guarantee = record.proof.guarantee
    group = group_noun(record)
    about = f"a row drawn from each new {group}" if group else "new rows"
    return guarantee.sentences(promised_class(record), about) if guarantee else []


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
        counts = f"One {unit} counts from each reserved {group}: {measured.n:,} in all."
        found.append(column * data.group_guessed + counts)
    if record.old_rules:
        found.append(
            "It is from linmc 0.1, which ignored groups and copies: `verify` allows for them."
        )
    return found + certificate.remarks(unit)


def measured_sentence(record: Record) -> str | None:
    """The error on the reserve, or else on the training examples, beside that of guessing."""
    reserve, measured, summary = record.reserve, record.proof.measured, record.summary
    unit, tags = record.kind.unit, record.options.sequential
    guessing = summary and (summary.baseline_share if tags else summary.baseline_error)
    if reserve and measured:
        examples = f"{counted(measured.n, unit)} set aside to test it"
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
    guarantee, subject = record.proof.guarantee, "The model is"
    if guarantee and guarantee.abstains:
        subject = "If it had to answer every row, the model would be"
    elif guarantee and guarantee.target is not None:
        subject = "With the threshold that this takes, the model is"
    sentence = f"{subject} wrong on {percent(error)} of the {'tags in the ' * tags}{examples}"
    if summary and isinstance(guessing, float):
        commonest = quoted(record.spelt()[summary.commonest])
        sentence += f"; always guessing {commonest} is wrong on {percent(guessing)}"
    return f"{sentence}."
