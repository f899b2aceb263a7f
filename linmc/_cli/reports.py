"""How the commands put errors and bounds into words."""

from collections import Counter

import numpy as np

from linmc._cli.output import percent
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.peers import ALONE, Peers


def unit(model: Model) -> str:
    """What an example is."""
    return "sequence" if model.options.sequential else "row"


def at_most(bound: float, delta: float, model: Model) -> str:
    """A bound, what it is about and its confidence."""
    share = percent(float(np.ceil(bound * 1e4) / 1e4) if bound > 1e-3 else bound)  # rounded up
    about = "whole sequences have a wrong label" if model.options.sequential else "rows are wrong"
    return f"at most {share} of new {about}, with {100 * (1 - delta):.12g}% confidence"


def risk_bound(model: Model, delta: float) -> float | None:
    return None if model.certificate.void else model.certificate.bound(delta)


def describe_bound(model: Model, delta: float, guessing: float) -> tuple[str, list[str]]:
    """The risk bound, and remarks on it. `guessing` is the error of the commonest label."""
    certificate, bound = model.certificate, risk_bound(model, delta)
    measure = "Measure the error on held-out data with `linmc evaluate`."
    if bound is None:
        return f"none, because {certificate.void}", [measure]
    remarks = [f"The bound assumes that the {unit(model)}s are independent draws from one source."]
    if certificate.approximate:
        remarks.append("It is approximate, since training stops near the optimum and not at it.")
    if certificate.n_choices > 1:
        remarks.append(f"It pays for the choice among {certificate.n_choices} values of C.")
    if certificate.n_absent:
        remarks.append(f"It pays for the labels that no kept example has: {certificate.n_absent}.")
    if bound >= guessing:
        label = "sequence of labels" if model.options.sequential else "label"
        remarks.append(
            f"It is no better than always guessing the commonest {label}, which is "
            f"{percent(guessing)} wrong.\n{measure}"
        )
    return at_most(bound, delta, model), remarks


def guessing_error(samples: list[Labelled], peers: Peers = ALONE) -> float:
    """The training error of always answering with the commonest label, or sequence of labels."""
    own: Counter[str] = Counter()
    for sample in samples:
        if sample.sequential:
            own.update(str(word.tolist()) for word in sample.y)
        else:
            own.update({str(label): n for label, n in enumerate(np.bincount(sample.y).tolist())})
    counts: Counter[str] = sum(map(Counter, peers.gather(own)), Counter())
    return 1 - max(counts.values()) / counts.total()


def describe_errors(wrong: int, total: int, noun: str) -> str:
    return f"{percent(wrong / total)} ({wrong:,} of {total:,} {noun}{'' if total == 1 else 's'})"
