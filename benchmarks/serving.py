"""A fresh process that loads a model and predicts one text, against importing what it needs."""

import subprocess
import sys
import tempfile
from pathlib import Path

import linmc

from . import data
from .measuring import in_turns, main, seconds, table

PEAK = "\nprint(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"


def start() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        linmc.train(data.public("banking77/banking77.train.csv.gz"), label="category").save(path)
        scripts = {
            "`import numpy, scipy.sparse`": "import numpy, scipy.sparse",
            "load and predict": f"import linmc; linmc.load({str(path)!r}).predict(['lost card'])",
        }
        lines = [[sys.executable, "-c", script + PEAK] for script in scripts.values()]
        peaks = [int(subprocess.check_output(line)) * 1024 / 1e6 for line in lines]
        times = in_turns(
            *(lambda line=line: subprocess.check_output(line) for line in lines), turns=15
        )
    rows = zip(scripts, times, peaks, strict=True)
    table(
        "Banking77, in a fresh process",
        ["Work", "Time", "Ratio", "Peak memory"],
        ([name, seconds(t), f"{t / times[0]:.2f}", f"{peak:.0f} MB"] for name, t, peak in rows),
    )


if __name__ == "__main__":
    main(start)
