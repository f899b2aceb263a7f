"""The best rival of one example, from a decoder that gives only the best label.

Banning each true letter in turn would take a decoding for each position. Group testing takes a
few. Say that the best rival so far trails by g. Charge g for each true letter in a trial set of
positions, and decode. Every rival that differs within the set gains at least g. So if the answer
differs in at most one of them, none of those rivals beats the best so far, and the set is closed.
Else the set is narrowed, so that this answer gains only once.

The charge is always finite. Then some label is always left, and the answer is always a valid one.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from linmc._engine.map_protocol import DecodedMap

from . import checks

ROUNDING = 4 * float(np.finfo(float).eps)
FAR = 2.0**16  # × the size of the true label's score: a rival that trails by more counts as none
NEAR = 2.0**-12  # likewise: a charge that settles most examples, where only a tie matters
REWARD = 4  # × the charge, for each true letter in a closed position, to keep answers off those
_REMEMBERED = 8  # rivals of an example, from one search to the next


class Atom(NamedTuple):
    """Ψ(x, y) − Ψ(x, label), without its zeros."""

    label: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    differs: int  # a bit for each position at which the label is not the true one
    size: float  # the Euclidean norm


class Rivals:
    """What is known of one example. A user's functions are dear, so their answers are kept."""

    def __init__(self, psi: DecodedMap, x: np.ndarray, y: np.ndarray, row: int) -> None:
        self.psi, self.x, self.y, self.row = psi, x, y, row
        own = checks.features(psi, x, y, row)
        self._indices = np.flatnonzero(own != 0)
        self._values = own[self._indices]
        self._cells = np.arange(len(y)) * psi.n_letters + y  # of the true letters, in a bonus
        self._zero = Atom(y, self._indices[:0], self._values[:0], 0, 0.0)
        self._found: dict[bytes, Atom] = {}

    def atom(self, label: np.ndarray) -> Atom:
        """That of the true label, or of padding, is zero."""
        key = label.tobytes()
        if known := self._found.get(key):
            return known
        if label[0] < 0 or key == self.y.tobytes():
            return self._zero
        atom = -checks.features(self.psi, self.x, label, self.row)
        # Two labels may have one Ψ, summed in another order. Rounding is no difference.
        shared = atom[self._indices] + self._values
        atom[self._indices] = shared * (abs(shared) > 2 * ROUNDING * abs(self._values))
        [indices], wrong = (atom != 0).nonzero(), np.packbits(label != self.y, bitorder="little")
        values, differs = atom[indices], int.from_bytes(wrong.tobytes(), "little")
        return Atom(label.copy(), indices, values, differs, math.sqrt(values.dot(values)))

    def best(self, w: np.ndarray, loss: float) -> tuple[Atom, float]:
        """The best rival and its value, as `BatchedMap.best_rivals`. Known rivals go first."""
        search = _Search(self, w, loss, list(self._found.values()))
        search.run(FAR * max(self.size(w), 1))
        ranked = sorted(search.tried, key=lambda tried: -tried.value)[:_REMEMBERED]
        self._found = {tried.atom.label.tobytes(): tried.atom for tried in ranked}
        return search.best.atom, search.best.value

    def most_violated(self, w: np.ndarray) -> Atom:
        """The label with the greatest score plus Δ, which may be the true one. It decodes once."""
        return _Search(self, w, 1.0, []).ask().atom

    def mistake(self, w: np.ndarray) -> Atom | None:
        """A best rival, if it scores as much as the true label. It depends on w alone."""
        near = NEAR * (self.size(w) or 1)
        if self.decode(w, 0, np.full(len(self.y), near)).tobytes() == self.y.tobytes():
            return None
        search = _Search(self, w, 0, [])
        search.run(near)
        return None if search.best.value < 0 else search.best.atom

    def decode(self, w: np.ndarray, loss: float, charges: np.ndarray) -> np.ndarray:
        bonus = np.full((len(self.y), self.psi.n_letters), float(loss))
        bonus.put(self._cells, 0 - charges)
        return checks.decode(self.psi, w, self.x, bonus, self.row)

    def size(self, w: np.ndarray) -> float:
        """Of the terms in the true label's score."""
        return float(abs(w[self._indices] * self._values).sum())


class _Tried(NamedTuple):
    atom: Atom
    differs: int  # the atom's
    value: float


class _Search:
    """One search. Sets of positions are the bits of integers, which is far quicker than arrays."""

    def __init__(self, rivals: Rivals, w: np.ndarray, loss: float, known: list[Atom]) -> None:
        self.rivals, self.w, self.loss = rivals, w, loss
        self.best = self.true = _Tried(rivals.atom(rivals.y), 0, -np.inf)
        self.open = self.trial = (1 << len(rivals.y)) - 1
        self.charge = 0.0
        self.tried: list[_Tried] = []
        self._by_label = {rivals.y.tobytes(): self.true}
        for atom in known:
            self._note(atom)

    def run(self, horizon: float) -> None:
        """Find the best rival, among those that trail by less than `horizon`."""
        guessing = not self.tried
        while self.open:
            self.charge = 0.0 if guessing else min(max(-self.best.value, 0), horizon)
            if self.charge:
                for tried in self.tried:  # it would be the answer, or a like one would
                    if self._gain(tried) > 0:
                        self._narrow(tried.differs)
            answer = self.ask()
            if not self.charge and (answer.differs or not guessing):
                return
            if not guessing and not self._narrow(answer.differs):
                self.open = self.trial = self.open & ~self.trial
            guessing = False

    def _narrow(self, differs: int) -> bool:
        """Keep only the first of these positions in the trial. Says whether that changed it."""
        hits = differs & self.trial
        others = hits & (hits - 1)
        self.trial &= ~others
        return others != 0

    def _gain(self, tried: _Tried) -> float:
        """Its lead over the true label, with the charges."""
        hits, closed = tried.differs & self.trial, tried.differs & ~self.open
        return tried.value + self.charge * (hits.bit_count() - REWARD * closed.bit_count())

    def ask(self) -> _Tried:
        rivals, n = self.rivals, len(self.rivals.y)
        charges = self.charge * _signs(self.trial, self.open, n)
        label = rivals.decode(self.w, self.loss, charges)
        key, others = label.tobytes(), list(self.tried)
        answer = self._by_label.get(key) or self._note(rivals.atom(label))
        gain = self._gain(answer) if answer.differs else 0.0
        for other, its_gain in [(self.true, 0.0), *((t, self._gain(t)) for t in others)]:
            if its_gain > gain:
                self._check(answer, other, its_gain - gain)
        return answer

    def _note(self, atom: Atom) -> _Tried:
        w = self.w[atom.indices]
        lead = float(w.dot(atom.values))
        if abs(lead) <= 2 * ROUNDING * atom.size * math.sqrt(w.dot(w)):  # else surely no tie
            terms = w * atom.values
            lead = float(terms.sum()) * bool(abs(terms.sum()) > ROUNDING * abs(terms).sum())
        tried = _Tried(atom, atom.differs, self.loss * atom.differs.bit_count() - lead)
        self.tried.append(tried)
        self._by_label[atom.label.tobytes()] = tried
        if tried.value > self.best.value:
            self.best = tried
        return tried

    def _terms(self, atom: Atom) -> np.ndarray:
        return self.w[atom.indices] * atom.values

    def _check(self, answer: _Tried, better: _Tried, deficit: float) -> None:
        rivals = self.rivals
        size = rivals.size(self.w) + (self.loss + self.charge) * len(rivals.y)
        size += abs(self._terms(answer.atom)).sum() + abs(self._terms(better.atom)).sum()
        if deficit > checks.INEXACT * size:
            label = answer.atom.label
            raise checks.inexact(rivals.psi, label, deficit, not better.differs, rivals.row)


@lru_cache(maxsize=1024)
def _signs(trial: int, still_open: int, n: int) -> np.ndarray:
    """The charge on each true letter, in units of that on one in the trial."""
    return _mask(trial, n) - REWARD * (1.0 - _mask(still_open, n))


def _mask(bits: int, n: int) -> np.ndarray:
    packed = np.frombuffer(bits.to_bytes(-(-n // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=n, bitorder="little")
