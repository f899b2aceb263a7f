"""The atoms in hand: which come and go, and how exactly their problem is solved."""

from contextlib import nullcontext

import numpy as np

from linmc._engine import one_blas_thread
from linmc._engine.jax import round_up

from . import corrective, descent, exact
from .atoms import Answer, Atoms, first_copies
from .corrective import USUAL_SIZE, Approximation, ladder
from .sizes import Sizes

_TIGHT = 1e-7  # the error at which an interior point shows which atoms are active
_SETTLED = 1e-5  # and at which a descent does
_ROOMY = 8  # weights for each active atom, from which a descent soon finds the last digits too


class WorkingSet:
    """Atoms, with the weights and multipliers of the last corrective step on them."""

    def __init__(
        self, none: Atoms, w: np.ndarray, n_examples: int, n_atoms: int, sizes: Sizes
    ) -> None:
        """`n_atoms` is about the most that so many examples would keep active."""
        self.atoms, self.prints, self.multipliers = none, np.zeros(0, np.int64), np.zeros(0)
        self.w, self.n_examples, self.sizes = w, n_examples, sizes
        self.estimate = Approximation(w, self.multipliers, self.multipliers > 0, np.inf)
        self.answer: Answer | None = None  # the estimate, made exact
        self.lost = False  # whether rounding prevented that
        self.loosest, self.stalled = 1.0, False
        self.n_wanted = self._size(0)  # from a pass
        # Where factors would be dear, descents are tried first, for as long as they succeed.
        self.descends = min(len(w), n_atoms) > self.sizes.large and self.n_wanted <= USUAL_SIZE
        if self.descends:
            self.n_wanted = ladder(min(len(w), n_atoms, self.sizes.largest) // 2)
        self.capacity = 3 * self.n_wanted  # of a descent: few sizes, since each compiles

    def kept(self) -> np.ndarray:
        return np.unique(self.atoms.examples[self.atoms.at[self.multipliers > 0]])

    def consider(self, offered: Atoms) -> int:
        """Note the atoms that are not in hand, once each. Returns how many fall short."""
        prints, n_old = offered.fingerprints(), len(self.prints)
        firsts = first_copies(np.append(self.prints, prints))[n_old:]
        fresh = firsts == n_old + np.arange(len(offered))
        self.new, self.new_prints = offered[fresh], prints[fresh]
        allowed = self.new.tolerance(self.w) if self.answer else _TIGHT
        self.new_margins = self.new.margins(self.w)
        self.n_short = int(np.count_nonzero(1 - self.new_margins > allowed))
        return self.n_short

    def correct(self, rough: bool) -> None:
        """Take in those atoms, and solve. While many fall short, a rough answer serves as well."""
        n_active, before = int(np.count_nonzero(self.multipliers)), self.w @ self.w
        ready = not self.n_short and self.estimate.error <= _TIGHT
        dropped = not ready and self._admit(n_active)
        many = self.n_short > max(n_active / 50, 4)
        goal = min(self.loosest, 1.0 if rough else 0.3 if many else _TIGHT)
        atoms, (few, large, largest, _) = self.atoms, self.sizes
        empty = atoms.squares == 0
        if not np.isfinite(atoms.squares).all() or (empty.any() and len(atoms[empty].columns)):
            raise ValueError("the squares of the features overflow or vanish: scale the features")
        huge = len(atoms) > largest and len(atoms.columns) > largest
        with one_blas_thread() if min(len(atoms), len(self.w)) <= large else nullcontext():
            if not len(atoms):
                self.answer = Answer(self.multipliers, np.zeros_like(self.w))
            elif empty.any():  # it is a witness by itself
                self.answer = Answer(np.bincount([empty.argmax()], [1.0], len(atoms)), None)
            elif huge or (self.descends and len(atoms) > few):
                if not self._descend(many, huge):
                    self._factor(goal, ready=False)
            else:
                self._factor(0.0 if ready or len(atoms) <= few else goal, ready)
        if self.answer:
            self.multipliers, w, _ = self.answer
            self.w = self.w if w is None else w
        else:
            self.w, multipliers, active, _ = self.estimate
            self.multipliers = multipliers * active
        # Dropping atoms without progress could go round in circles. So a step that does not
        # lengthen w makes later steps more exact, and after an exact one nothing is dropped.
        self.stalled = (
            dropped and self.n_short > 0 and not self.descends and self.w @ self.w <= before
        )
        self.loosest = goal / 4 if self.stalled else self.loosest

    def _factor(self, goal: float, ready: bool) -> None:
        """An estimate to within `goal`; or an answer, if that is below `_TIGHT` or out of reach."""
        if not ready:
            given = self.atoms, self._size(len(self.atoms)), self.w, self.multipliers
            self.estimate = corrective.solve(*given, max(goal, _TIGHT))
        settles = goal < _TIGHT or not self.estimate.error <= goal
        self.answer = self._exact(pivots=True) if settles else None
        self.lost = settles and self.answer is None

    def _descend(self, many: bool, huge: bool) -> bool:
        """Remove most of the error that the new atoms bring; or, if they bring none, settle.

        Returns whether its work was kept.
        """
        violations = (1 - self.atoms.margins(self.w)).clip(0, 1)
        n_active = np.count_nonzero(self.multipliers)
        roomy = self.sizes.large < n_active < len(self.w) / _ROOMY
        final = exact.ERROR if roomy else _SETTLED
        goal = max((0.2 if many else 0.03) * np.sqrt(np.mean(violations**2)), final)
        goal = goal if self.n_short else np.clip(self.estimate.error / 10, 1e-12, final)
        size = min(self.capacity, self.n_examples) if self.atoms.factored else self.capacity
        atoms, estimate = descent.solve(self.atoms, self.multipliers, size, goal)
        failed = not estimate.error <= goal
        # On its way to a witness it takes in many more rivals than d, which are dear to factor.
        if failed and not huge and estimate.active.sum() > max(len(self.w), len(self.atoms)):
            self.descends = False
            return False
        if atoms is not self.atoms:
            self.atoms, self.prints = atoms, atoms.fingerprints()
        self.estimate, settles = estimate, failed or not self.n_short
        self.answer = self._exact(pivots=False) if settles else None
        self.descends &= self.answer is not None or not settles
        return True

    def _exact(self, pivots: bool) -> Answer | None:
        return exact.solve(self.atoms, self.estimate, self.sizes, pivots)

    def _admit(self, n_active: int) -> bool:
        """Keep the active atoms and those nearest to being so, and fill up with the least margins.

        Returns whether any were dropped.
        """
        n_old = len(self.atoms)
        n_safe = n_old if self.stalled and self.answer else int(1.05 * n_active)
        if self.descends:
            self.capacity = max(self.capacity, round_up(n_safe + self.n_wanted, steps=2))
            # Idle atoms cost sweeps.
            spare = max(n_active // 8, self.n_wanted // 8, 8 * self.n_short)
            size = min(self.capacity, n_safe + spare)
            n_safe = max(n_safe, size - self.n_wanted)
        else:
            size = self._size(n_safe + min(self.n_short, n_active // 4 + 1))
            n_safe, self.n_wanted = max(n_safe, size // 2), max(self._size(0), ladder(size // 4))
        margins = np.append(self.atoms.margins(self.w), self.new_margins)
        margins[np.where(self.multipliers, -np.inf, margins[:n_old]).argsort()[:n_safe]] = -np.inf
        stay = np.sort(np.argsort(margins)[:size])
        old, new = stay[stay < n_old], stay[stay >= n_old] - n_old
        self.atoms = Atoms.join(self.atoms[old], self.new[new])
        self.prints = np.append(self.prints[old], self.new_prints[new])
        self.multipliers = np.append(self.multipliers[old], np.zeros(len(new)))
        return len(old) < n_old

    def _size(self, n_atoms: int) -> int:
        """Slots for so many atoms; or more, to save rounds, if weight space makes them cheap."""
        size = ladder(max(n_atoms, min(USUAL_SIZE, 2 * self.n_examples)))
        k, n = self.atoms.k, self.atoms.x.shape[1]
        likely = max(size, min(self.n_examples // 16, self.sizes.large))  # to be active
        if not corrective.can_tile(self.atoms, likely):
            return size
        # Forming the matrix may cost about as much as factoring it.
        ample = min((k * n - n) * np.clip((k - 1) ** 2 / 8, 1.4, 8), 2 * self.n_examples)
        return max(size, ladder(int(ample)))
