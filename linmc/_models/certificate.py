"""What the number of examples kept proves about a model."""

from dataclasses import dataclass

from linmc._base.arguments import fraction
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
    n_errors: int | None = None  # on the sample; only the agnostic scheme pays for those

    @property
    def method(self) -> str:
        return "campi-garatti" if self.n_errors is None else "littlestone-warmuth"

    def bound(self, delta: float) -> float:
        fraction("delta", delta)
        if self.void:
            raise ValueError(
                f"The risk bound is void: {self.void}. Measure the error on held-out data, as "
                "linmc.CertifiedClassifier does."
            )
        size = min(self.n_kept + self.n_absent, self.n_examples)
        # An example that stands for an absent label is wrong or right as may be: count it twice.
        n_errors = min(self.n_errors or 0, self.n_examples - size)
        return risk_bound(
            size, self.n_examples, delta / self.n_choices, method=self.method, n_errors=n_errors
        )


def certify(
    options: Options,
    *,
    n_examples: int,
    n_kept: int,
    n_absent: int,
    converged: bool,
    zero_weight: bool,
    n_errors: int = 0,
    fitted: str | None = None,
) -> Certificate:
    """`fitted` names what was computed from the sample before the learner saw it."""
    # The agnostic bound holds however the kept examples were found: by any weights, and any C.
    weighed = not options.agnostic
    depends = "depends on all examples, not only on those kept"
    reasons = {
        "the logistic learner keeps no subset of the examples": options.logistic,
        f"an averaged perceptron {depends}": options.average,
        "the fit did not converge": not converged,
        f"class_weight='balanced' {depends}": weighed and options.balanced,
        "an example with a weight of zero can be wrong without being kept": weighed and zero_weight,
        f"{fitted} {depends}": fitted is not None,
    }
    void = next((reason for reason, holds in reasons.items() if holds), None)
    if options.agnostic:
        return Certificate(n_examples, n_kept, n_absent, 1, False, void, n_errors)
    return Certificate(n_examples, n_kept, n_absent, len(options.C), options.soft, void)
