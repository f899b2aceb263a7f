"""The folder of `--out`."""

from pathlib import Path

from linmc._base.atomic import check_writable


def prepare_folder(folder: Path, names: list[str]) -> list[Path]:
    """The paths of these files in it. Whether they can be written is found out now."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and --out needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name for name in names]
    for path in paths:
        check_writable(path)
    return paths
