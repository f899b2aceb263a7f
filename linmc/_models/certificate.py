"""What the number of examples kept proves about a model."""

from dataclasses import dataclass

from linmc._arguments import fraction
from linmc._models.bounds import risk_bound
from linmc._models.options import Options


@dataclass(frozen=True)
class Certificate:
    """The counts behind a risk bound. The names are stored in files."""

    n_examples: int
    n_kept: int
    n_absent: int  # labels that no kept example has: it took one more example to learn of each
    n_choices: int  # values of C that were tried; each gets an equal part of δ
    approximate: bool  # the theorem is about the optimum, and the fit stopped near it
    void: str | None  # why there is no bound, if there is none

    def bound(self, delta: float) -> float:
        fraction("delta", delta)
        if self.void:
            raise ValueError(
                f"The risk bound is void: {self.void}. Measure the error on held-out data."
            )
        size = min(self.n_kept + self.n_absent, self.n_examples)
        return risk_bound(size, self.n_examples, delta / self.n_choices)


def certify(
    options: Options,
    *,
    n_examples: int,
    n_kept: int,
    n_absent: int,
    converged: bool,
    zero_weight: bool,
) -> Certificate:
    reasons = {
        "an averaged perceptron depends on all examples, not only on those kept": options.average,
        "the fit did not converge": not converged,
        "class_weight='balanced' depends on all examples, not only on those kept": options.balanced,
        "an example with a weight of zero can be wrong without being kept": zero_weight,
    }
    void = next((reason for reason, holds in reasons.items() if holds), None)
    return Certificate(n_examples, n_kept, n_absent, len(options.C), options.soft, void)
