"""The `linmc` command.

Each command imports what is heavy inside its function, so that `linmc --help` is instant.
"""

import gc
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import linmc
from linmc._cli import cache, output
from linmc._cli.failures import failures_reported, repeat_lost_interrupts
from linmc._cli.terminal import Terminal

# Each is the function of that name in the module of that name.
_COMMANDS = (
    "demo",
    "train",
    "predict",
    "evaluate",
    "explain",
    "suspects",
    "verify",
    "experiment",
    "dimensions",
)


class _Commands(TyperGroup):
    """Builds only the command that is named, and runs it with warnings and failures as plain text.

    Typer keeps the types of contexts and commands private, and they differ between its versions.
    """

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:  # all, to suggest one
            single = typer.Typer(add_completion=False, rich_markup_mode=None)
            single.command()(getattr(import_module(f"linmc._cli.{name}"), name))
            self.add_command(typer.main.get_command(single), name)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: Any) -> Any:
        with failures_reported(), Terminal().in_use(), warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)  # they are part of the output
            warnings.showwarning = lambda message, *_, **__: _show_warning(str(message))
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()


def _show_warning(text: str) -> None:
    if not cache.drop_unreadable_entry(text):
        output.warn(text)


app = typer.Typer(
    name="linmc",
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        output.show(f"linmc {linmc.__version__}")
        raise typer.Exit


@app.callback()
def _linmc(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Linear classifiers that name the examples they rest on, and bound their own error."""


def main() -> None:
    """Run the command as a process of its own. To run it within another, invoke `app`."""
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes 75% of a GPU
    repeat_lost_interrupts()
    cache.keep_compiled_kernels()
    output.buffer_results()
    try:
        app(prog_name="linmc")
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # already reported; Python would report it again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        gc.freeze()  # spares the last collection, which takes longer than many a command's work
