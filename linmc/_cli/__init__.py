"""The `linmc` command.

Each command imports what is heavy inside its function, so that `linmc --help` is instant.
"""

import os
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import linmc
from linmc._cli import output
from linmc._cli.cache import keep_compiled_kernels
from linmc._cli.demo import demo
from linmc._cli.dimensions import dimensions
from linmc._cli.evaluate import evaluate
from linmc._cli.experiment import experiment
from linmc._cli.failures import failures_reported, repeat_lost_interrupts
from linmc._cli.predict import predict
from linmc._cli.train import train
from linmc._cli.verify import verify


class _Commands(TyperGroup):
    """Runs a command, with its warnings and failures as plain lines of text."""

    def invoke(self, ctx: Any) -> Any:
        with failures_reported(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: output.warn(str(message))
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()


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


for _command in (demo, train, predict, evaluate, verify, experiment, dimensions):
    app.command()(_command)


def main() -> None:
    """Run the command as a process of its own. To run it within another, invoke `app`."""
    repeat_lost_interrupts()
    keep_compiled_kernels()
    try:
        app(prog_name="linmc")
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # already reported; Python would report it again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
