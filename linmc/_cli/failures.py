"""Turning what can go wrong into a line of text and an exit status."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import typer

from linmc._base.frontend import Stopped, handling
from linmc._cli import output

BAD_INPUT = 2
CLOSED_PIPE = 141  # what a shell reports for a program ended by SIGPIPE
_AGAIN_SECONDS = 0.02


@contextmanager
def failures_reported() -> Iterator[None]:
    """Any other exception is a bug, and keeps its traceback."""
    try:
        yield
        return
    except BrokenPipeError:
        raise typer.Exit(CLOSED_PIPE) from None
    except KeyboardInterrupt as stop:
        output.note("Interrupted.")
        raise typer.Exit(128 + _signal_of(stop)) from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        output.error(f"{place}{error.strerror or error}")
    except ValueError as error:
        output.error(str(error))
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" not in str(error):
            raise  # with that word, it is JAX's MemoryError
        output.error(f"Out of memory. {error!s:.300}")
    raise typer.Exit(BAD_INPUT)


def tidy_on_sigterm() -> AbstractContextManager[None]:
    """For writing a file: SIGTERM raises, so that the temporary file is removed.

    Elsewhere it must end the process at once. A handler would wait for native code to return,
    which takes minutes in a job whose other processes have not come.
    """

    def stop(number: int) -> None:
        raise Stopped(number)

    return handling(stop, signal.SIGTERM)


def repeat_lost_interrupts() -> None:
    """Send a signal again if Python had to ignore its exception.

    That happens in the garbage collector's callbacks, and JAX has one that Ctrl-C often lands in.
    """
    usual = sys.unraisablehook

    def hook(ignored: "sys.UnraisableHookArgs") -> None:
        if not isinstance(ignored.exc_value, KeyboardInterrupt):
            usual(ignored)
            return
        number = _signal_of(ignored.exc_value)
        timer = threading.Timer(_AGAIN_SECONDS, signal.raise_signal, [number])
        timer.daemon = True
        timer.start()

    sys.unraisablehook = hook


def _signal_of(stop: KeyboardInterrupt) -> int:
    return getattr(stop, "signal", signal.SIGINT)
