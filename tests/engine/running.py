"""Code in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import linmc

ROOT = Path(linmc.__file__).parents[1]


def python(code, folder=ROOT, **environment):
    command = [sys.executable, "-c", code]
    settings = os.environ | {"PYTHONPATH": str(folder)} | environment
    return subprocess.check_output(command, env=settings, cwd=folder, text=True, timeout=300)
