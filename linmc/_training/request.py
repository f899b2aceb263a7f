"""The options of `train`: which of them go together, and the defaults that depend on the data."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import replace as changed

from linmc._base.arguments import choice, flag, fraction, integer
from linmc._base.frontend import option
from linmc._base.labelled import Labelled
from linmc._certificates import MOST_RESERVED, USUAL_SHARE, Promise, ReservePlan
from linmc._features import ColumnPlan
from linmc._learners import Constraints, Options, candidates, learner_of
from linmc._schema.features import Columns
from linmc._schema.schema import Schema
from linmc._training.reading import numbered

_FEWEST_EXAMPLES = 100  # for a reserve or a search that was not asked for


@dataclass(frozen=True, kw_only=True)
class Request:
    """As `train` documents them. Checked on creation, before any data are read."""

    learner: str
    C: float | Sequence[float] | str | None
    class_weight: str | None
    hard: bool
    tol: float | None
    max_iter: int
    scale: bool | None
    plain: bool
    embed: str | os.PathLike[str] | None
    max_size: int | str | None
    no_intercept: bool
    average: bool
    shuffle: int | None
    transitions: str | None
    constraints: Constraints
    agnostic: bool
    reserve: float | None
    rounds: int | None
    promise: Promise | None
    grouped: bool
    independent: bool
    seed: int | None
    delta: float
    checkpoint: str | os.PathLike[str] | None
    backend: str
    devices: int | None
    coordinator: str | None
    processes: int | None
    process_id: int | None

    def __post_init__(self) -> None:
        choice(option("class_weight"), self.class_weight, "balanced", None)
        choice(option("transitions"), self.transitions, "counts", "presence", "none", None)
        fraction(option("delta"), self.delta)
        for name in "hard", "plain", "no_intercept", "independent":
            flag(option(name), getattr(self, name))
        for name, least in ("devices", 1), ("processes", 1), ("process_id", 0):
            if getattr(self, name) is not None:
                integer(option(name), getattr(self, name), least)
        for message, made in self._mistakes().items():
            if made:
                raise ValueError(message.format_map(_OptionNames()))
        self._options(sequential=False, default_C=1)
        if self.reserve != 0:
            self._plan(
                USUAL_SHARE if self.reserve is None else fraction(option("reserve"), self.reserve)
            )

    def options(self, sample: Labelled, schema: Schema) -> Options:
        """By default C and a table's features are chosen, for the learners that have a C."""
        searches = self._is_ordinary(sample) and self.learner != "perceptron" and not self.hard
        options = self._options(sequential=schema.sequential, default_C="auto" if searches else 1)
        chooses = searches and not (self.plain or self.agnostic) and _has_choices(schema)
        return replace(options, plain=not chooses)

    def _options(self, *, sequential: bool, default_C: float | str) -> Options:
        transitions = None if self.transitions == "none" else self.transitions or "counts"
        options = Options(
            learner=self.learner,
            C=candidates(math.inf if self.hard else default_C if self.C is None else self.C),
            max_iter=self.max_iter,
            average=self.average,
            seed=self.shuffle,
            fit_intercept=not self.no_intercept,
            balanced=self.class_weight is not None,
            sequential=sequential,
            transitions=transitions if sequential else None,
            backend=self.backend,
            agnostic=self.agnostic,
            scale=self.scale,
            constraints=self.constraints,
            max_size=self.max_size,  # type: ignore[arg-type]
        )
        return replace(options, tol=learner_of(options).tol if self.tol is None else self.tol)

    def check_suits(self, schema: Schema) -> None:
        """Refuse the options that are for the other kind of example."""
        for_rows = {"class_weight": self.class_weight, "scale": self.scale}
        for_rows |= {self.promise.kind: True} if self.promise else {}
        for_sequences = {"transitions": self.transitions, "constraints": self.constraints}
        wanted, held = ("rows", "sequences") if schema.sequential else ("sequences", "rows")
        for name, given in (for_rows if schema.sequential else for_sequences).items():
            if given:
                raise ValueError(f"{option(name)} is for {wanted}, and the data are {held}.")
        if self.embed is not None and not (
            schema.needs_encoder and ColumnPlan(schema.features).texts
        ):
            raise ValueError(
                f"{option('embed')} is for a table with a column of text, and these data have "
                f"none. {option('text')} names one."
            )

    def plan(self, sample: Labelled, schema: Schema, options: Options) -> ReservePlan | None:
        """By default a fifth of the examples is set aside, where the bound needs that."""
        m, share = len(sample), self.reserve
        if share is None:
            needed = learner_of(options).wants_reserve or self.embed is not None
            suits = self._is_ordinary(sample) and needed
            wanted = self._uses_reserve or suits
            share = min(USUAL_SHARE, MOST_RESERVED / m) * wanted
        if not share:
            keeps = learner_of(options).keeps and not options.average and self.embed is None
            if keeps and self.max_size is not None:
                raise ValueError(
                    f"{option('max_size')} changes the weights, and without a reserve this model's "
                    f"bound rests on the exact ones. Try {option('reserve', USUAL_SHARE)}."
                )
            return None
        plan, promise = self._plan(float(share)), self.promise
        if promise and promise.label is not None:  # the command spells it as the file does
            [code], classes = numbered(np.array([promise.label]), sample.classes, schema)
            promise = changed(promise, label=classes.tolist()[code])
            promise.target_in(sample.classes.tolist())
        return changed(plan, promise=promise)

    def _is_ordinary(self, sample: Labelled) -> bool:
        """Whether it gets a reserve and a search unasked."""
        alone = (self.processes or 1) == 1
        return alone and len(sample) >= _FEWEST_EXAMPLES and not sample.is_mapped

    @property
    def _uses_reserve(self) -> bool:
        return (self.rounds, self.promise, self.seed) != (None, None, None)

    def _plan(self, share: float) -> ReservePlan:
        rounds, seed = (integer(option(n), getattr(self, n) or 0, 0) for n in ("rounds", "seed"))
        return ReservePlan(share, rounds, self.promise, seed)

    def _mistakes(self) -> dict[str, bool]:
        perceptron, shared = self.learner == "perceptron", (self.processes or 1) > 1
        cluster = self.coordinator, self.processes, self.process_id
        for_others = (
            self.C is not None or self.hard or (self.tol, self.class_weight) != (None, None)
        )
        return {
            "{C}, {hard}, {tol} and {class_weight} are for other learners, not the perceptron.": (
                perceptron and for_others
            ),
            "{hard} and {agnostic} are for the min-norm learner.": (
                (self.hard or self.agnostic) and self.learner != "min-norm"
            ),
            "{hard} and {agnostic} exclude each other.": self.hard and self.agnostic,
            "{hard} and {C} exclude each other.": self.hard and self.C is not None,
            f"{{average}} and {{shuffle}} need {option('learner', 'perceptron')}.": (
                not perceptron and (self.average or self.shuffle is not None)
            ),
            "A guarantee, {rounds} and {seed} need a reserve, and {reserve} is 0.": (
                self.reserve == 0 and self._uses_reserve
            ),
            "{rounds} and {checkpoint} exclude each other: each round must start afresh.": (
                bool(self.rounds) and self.checkpoint is not None
            ),
            "A reserve and {group} are for one process. With several, hold out a test file.": (
                shared and (bool(self.reserve) or self._uses_reserve or self.grouped)
            ),
            "{max_size} is for one process.": shared and self.max_size is not None,
            "{embed} must name a repository or a folder.": not isinstance(
                self.embed, str | os.PathLike | None
            )
            or self.embed == "",
            "{coordinator}, {processes} and {process_id} go together.": 0 < cluster.count(None) < 3,
            "{coordinator} must be HOST:PORT, with a port from 1 to 65535.": (
                self.coordinator is not None and not _is_address(self.coordinator)
            ),
            "{process_id} must be less than {processes}.": (self.process_id or 0)
            >= (self.processes or 1),
            "The perceptron is sequential, and cannot be split among devices or machines.": (
                perceptron and (shared or (self.devices or 1) > 1)
            ),
        }


def _has_choices(schema: Schema) -> bool:
    """Whether these are a table's columns, and can be encoded in more ways than one."""
    if not isinstance(schema.features, Columns):
        return False
    plan = ColumnPlan(schema.features)
    return bool(plan.numbers) or plan.has_columns_beside_text


class _OptionNames(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return option(name)


def _is_address(text: str) -> bool:
    host, _, port = str(text).rpartition(":")
    return bool(host) and port.isdecimal() and 0 < int(port) < 2**16
