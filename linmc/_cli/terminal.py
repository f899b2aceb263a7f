"""How the library speaks through the command: in flags, with notes and progress on the side."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from linmc._base.atomic import check_writable
from linmc._base.frontend import Frontend
from linmc._cli import output
from linmc._cli.failures import tidy_on_sigterm


class Terminal(Frontend):
    def option(self, name: str, value: object = None) -> str:
        flag = "-C" if name == "C" else f"--{name.replace('_', '-')}"
        if value is None or isinstance(value, bool):
            return flag.replace("--", "--no-") if value is False else flag
        if isinstance(value, Mapping):
            [value] = (f"{label}={level}" for label, level in value.items())
        elif isinstance(value, list):
            return " ".join(self.option(name, one) for one in value)
        return f"{flag} {shlex.quote(str(value))}"

    def note(self, text: str) -> None:
        output.note(text)

    def progress(self, title: str) -> AbstractContextManager[Callable[[str], None]]:
        return output.progress(title)

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Callable[[int], object]]:
        with output.progress(f"{title} {total:,} texts", total=total) as update:
            yield lambda n: update(advance=n)


@dataclass(frozen=True)
class TrainingTerminal(Terminal):
    """That of `linmc train`, whose advice is the same command with something changed."""

    file: Path
    model_file: Path
    given: Mapping[str, object]
    writes: bool  # in a job of several processes, only the first does

    def training_with(self, changes: Mapping[str, object]) -> str:
        options = {"model": self.model_file, **self.given, **changes}
        options.pop("checkpoint", None)  # which would refuse other options
        flags = " ".join(map(self.option, options, options.values()))
        return f"linmc train {shlex.quote(str(self.file))} {flags}"

    def check_room(self, n_bytes: int) -> None:
        from linmc._model import container

        if not self.writes:
            return
        with tidy_on_sigterm():
            check_writable(self.model_file, n_bytes)
        if container.is_foreign("model", self.model_file):
            raise ValueError(
                f"{self.model_file} is not a linmc model, and would be overwritten. "
                "Choose another name, or remove it first."
            )
