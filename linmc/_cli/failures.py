"""Turning what can go wrong into a line of text and an exit status."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from linmc._cli import output

BAD_INPUT = 2
CLOSED_PIPE = 141  # what a shell reports for a program ended by SIGPIPE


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
        raise typer.Exit(128 + getattr(stop, "signal", signal.SIGINT)) from None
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
