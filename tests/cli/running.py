"""Running the command in this process or in its own, and writing files for it."""

import json
import os
import subprocess
import sys

import numpy as np
from typer.testing import CliRunner

from linmc._cli import app


def run(*arguments, status=0):
    """The result of a command that must end with this status."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def report(*arguments, status=0):
    """What a command prints with --json."""
    return json.loads(run(*arguments, "--json", status=status).stdout)


def refusal(*arguments):
    """The one line with which a command refuses bad input."""
    result = run(*arguments, status=2)
    assert result.stdout == ""
    return result.stderr.splitlines()[-1]


def start(*arguments, cache, **options):
    """The command as a process of its own, on the CPU, with its compiled kernels in `cache`."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("XLA_", "JAX_"))}
    environment |= {"XDG_CACHE_HOME": str(cache), "JAX_PLATFORMS": "cpu"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    command = [sys.executable, "-m", "linmc", *map(str, arguments)]
    return subprocess.Popen(command, env=environment, **options)


def finish(process, *statuses):
    """Its standard output and error. It must end with one of these statuses, by default 0."""
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode in (statuses or [0]) and "Traceback" not in (err or ""), err
    return out, err


def write_csv(path, X, y=None, names="abcd"):
    rows = [list(names), *np.asarray(X).tolist()]
    if y is not None:
        rows = [[*row, label] for row, label in zip(rows, ["label", *y], strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def write_svmlight(path, X, y, indices=(1, 2, 3, 4)):
    with path.open("w") as file:
        for row, label in zip(X.tolist(), y, strict=True):
            print(label, *(f"{j}:{v}" for j, v in zip(indices, row, strict=True) if v), file=file)
    return path


def write_conll(path, *sentences):
    """Sentences such as "the/DET cat/NOUN"."""
    blocks = ("\n".join(token.replace("/", "\t") for token in text.split()) for text in sentences)
    path.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    return path


SENTENCES = [
    f"{start} {noun}/NOUN {verb}/VERB{end}"
    for start in ("the/DET", "a/DET big/ADJ")
    for noun, verb in (("fish", "swim"), ("can", "fish"), ("swim", "can"))
    for end in ("", " #/SYM")
] + ["fish/VERB"]
