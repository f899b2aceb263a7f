"""How the library speaks to whoever called it: a Python program, or the command."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class DataWarning(UserWarning):
    """How the data were read, or something in them that may not be meant."""


class TrainingWarning(UserWarning):
    """Training gave a model, and other options would probably give a better one."""


class NotConvergedWarning(TrainingWarning):
    """Training stopped short of its end."""


class BoundWarning(UserWarning):
    """A bound or a guarantee could not be proved."""


class Frontend:
    """Python's. The command has its own, which spells options as flags and shows progress."""

    def option(self, name: str, value: object = None) -> str:
        """An option of `linmc.train`, with its value if there is one."""
        return name if value is None else f"{name}={value!r}"

    def training_with(self, changes: Mapping[str, object]) -> str:
        """What to type in order to train again with these options changed."""
        return f"linmc.train(..., {', '.join(map(self.option, changes, changes.values()))})"

    def note(self, text: str) -> None:
        warn(DataWarning(text))

    def progress(self, title: str) -> AbstractContextManager[Callable[[str], None]]:
        """Yields a function that takes the latest news."""
        return nullcontext(lambda _: None)

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Callable[[int], object]]:
        """Yields a function that takes how many more texts are embedded."""
        from tqdm.auto import tqdm  # it comes with the extra `embed`

        with tqdm(desc=title, total=total, unit="text", leave=False, disable=None) as bar:
            yield bar.update

    def check_room(self, n_bytes: int) -> None:
        """Raise now if a model of this size could not be saved."""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_PYTHON = Frontend()
_CURRENT = ContextVar("frontend", default=_PYTHON)


def frontend() -> Frontend:
    return _CURRENT.get()


def option(name: str, value: object = None) -> str:
    return frontend().option(name, value)


def warn(warning: Warning) -> None:
    """Warn at the line that called linmc."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM."""

    def __init__(self, number: int) -> None:
        self.signal = number


@contextmanager
def handling(handler: Callable[[int], None], *signals: int) -> Iterator[None]:
    """Call this with the number of any of these signals. Only the main thread can."""
    signals = signals if threading.current_thread() is threading.main_thread() else ()
    previous = {n: signal.signal(n, lambda number, _: handler(number)) for n in signals}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier or signal.SIG_DFL)
