"""Calls of a user's `features` and `decode`, and the names of the mistakes in them."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from linmc._engine.map_protocol import DecodedMap

T = TypeVar("T")

INEXACT = 1e-6  # of the terms of a score: a smaller deficit may be a decoder's float32


def features(psi: DecodedMap, x: np.ndarray, y: np.ndarray, row: int) -> np.ndarray:
    found = np.asarray(call(psi.features, row, x, y.astype(np.int64)))
    check_vector_shape(psi, found.shape, found.dtype, row)
    if not np.isfinite(found).all():
        raise not_finite(psi, y, row)
    return found.astype(np.float64)


def decode(
    psi: DecodedMap, w: np.ndarray, x: np.ndarray, bonus: np.ndarray, row: int
) -> np.ndarray:
    found = np.asarray(call(psi.decode, row, w, x, bonus))
    check_label_shape(psi, found.shape, found.dtype, len(x), row)
    check_letters(psi, found, row)
    return found.astype(np.int32)


def call(method: Callable[..., T], row: int, *arguments: object) -> T:
    try:
        return method(*arguments)
    except Exception as error:
        error.add_note(f"The map was working on example {row}.")
        raise


def read_only(w: np.ndarray) -> np.ndarray:
    """The weights as a decoder sees them, so that it cannot change a learner's."""
    view = w.view()
    view.flags.writeable = False
    return view


def check_vector_shape(psi: DecodedMap, shape: tuple[int, ...], dtype: np.dtype, row: int) -> None:
    if shape != (psi.dim,) or dtype.kind not in "biuf":
        raise ValueError(
            f"{_name(psi)}.features returned {_described(shape, dtype)} for example {row}. "
            f"It must return a dense vector of dim = {psi.dim} numbers."
        )


def check_label_shape(
    psi: DecodedMap, shape: tuple[int, ...], dtype: np.dtype, length: int, row: int
) -> None:
    if shape != (length,) or dtype.kind not in "biuf":
        raise ValueError(
            f"{_name(psi)}.decode returned {_described(shape, dtype)} for example {row}. "
            f"It must return a label of shape ({length},): a letter for each position."
        )


def check_letters(psi: DecodedMap, label: np.ndarray, row: int) -> None:
    letters = label.tolist()  # quicker than NumPy on a short label, and this runs at each decoding
    if label.dtype.kind != "f" and min(letters) >= 0 and max(letters) < psi.n_letters:
        return
    if not (valid := is_letter(psi, label)).all():
        position = int(valid.argmin())
        raise ValueError(
            f"{_name(psi)}.decode returned the letter {label[position]:g} for example {row}, "
            f"position {position}. That is out of range: letters are integers from 0 to "
            f"{psi.n_letters - 1}."
        )


def is_letter(psi: DecodedMap, label: np.ndarray) -> np.ndarray:
    valid = (label >= 0) & (label < psi.n_letters)
    return valid & (label % 1 == 0) if label.dtype.kind == "f" else valid


def not_finite(psi: DecodedMap, label: np.ndarray, row: int) -> ValueError:
    return ValueError(
        f"{_name(psi)}.features returned NaN or infinity for example {row} and the label "
        f"{_spelt(label)}."
    )


def inexact(
    psi: DecodedMap, answer: np.ndarray, deficit: float, of_true_label: bool, row: int
) -> ValueError:
    better = "the true label" if of_true_label else "a label that it returned earlier"
    return ValueError(
        f"{_name(psi)}.decode is not exact: for example {row} it returned {_spelt(answer)}, which "
        f"scores below {better}, by {deficit:.3g}. It must return the valid y with the greatest "
        "w @ features(x, y) + Σ bonus[i, y[i]]."
    )


def ignores_bonus(psi: DecodedMap, y: np.ndarray, answer: np.ndarray, row: int) -> ValueError:
    return ValueError(
        f"{_name(psi)}.decode ignores bonus: for example {row}, a large bonus on the true label "
        f"{_spelt(y)} or against it made no difference, and it returned {_spelt(answer)}. It must "
        "add bonus[i, y[i]] to the score, for each position i."
    )


def unreachable(psi: DecodedMap, y: np.ndarray, answer: np.ndarray, row: int) -> ValueError:
    return ValueError(
        f"{_name(psi)}.decode returned {_spelt(answer)} for example {row}, which scores below the "
        f"true label {_spelt(y)} when that has a large bonus. Either the true label is not a valid "
        "one, or the decoder is not exact: does it add bonus[i, y[i]], and maximise?"
    )


def _name(psi: DecodedMap) -> str:
    return type(psi).__name__


def _described(shape: tuple[int, ...], dtype: np.dtype) -> str:
    return f"shape {shape}" if dtype.kind in "biuf" else f"shape {shape} of type {dtype}"


def _spelt(label: ArrayLike) -> str:
    letters = np.asarray(label).astype(int).tolist()
    return f"[{', '.join(map(str, letters[:20]))}{', …' * (len(letters) > 20)}]"
