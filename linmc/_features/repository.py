"""The files of a pretrained encoder: in a folder, in Hugging Face's cache, or on its hub.

Only an ONNX graph, a tokenizer and settings in JSON are fetched. None of them is a program.
"""

import hashlib
import json
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import shorten

_GRAPHS = "onnx/model.onnx", "model.onnx"
_FILES = (
    *_GRAPHS,
    *(f"{graph}_data" for graph in _GRAPHS),
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)


@dataclass(frozen=True)
class Repository:
    folder: Path

    @classmethod
    def fetched(cls, name: str, revision: str | None, *, offline: bool = False) -> "Repository":
        """From the hub, or else from the cache. The folder's name is the commit."""
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils import disable_progress_bars

        try:
            with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
                folder = snapshot_download(
                    name, revision=revision, allow_patterns=list(_FILES), local_files_only=offline
                )
        except Exception as error:  # the client's have no narrower base
            cause = shorten(str(error).strip().partition("\n")[0], 200)
            raise ValueError(
                f"The encoder {name!r} is no folder, is not in Hugging Face's cache, and "
                f"could not be downloaded ({cause}). It needs the network once, or a folder "
                f"with tokenizer.json and {_GRAPHS[0]}."
            ) from error
        return cls(Path(folder))

    @property
    def lacking(self) -> list[str]:
        """The files that an encoder needs, and this one has not."""
        return [str(path.relative_to(self.folder)) for path in self._needed if not path.is_file()]

    @property
    def graph(self) -> Path:
        paths = [self.folder / name for name in _GRAPHS]
        return next(filter(Path.is_file, paths), paths[0])

    @property
    def tokenizer(self) -> Path:
        return self.folder / "tokenizer.json"

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all that decides an embedding, wherever in the folder the graph lies."""
        total = hashlib.sha256()
        for path in (self.folder / name for name in _FILES):
            if path.is_file():
                with path.open("rb") as file:
                    total.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        return total.hexdigest()

    def settings(self, name: str) -> dict[str, object]:
        found = self._json(name)
        return found if isinstance(found, dict) else {}

    @property
    def modules(self) -> list[str]:
        """The steps that sentence-transformers would take. Their names are only compared."""
        found = self._json("modules.json")
        steps = found if isinstance(found, list) else []
        return [str(step["type"]).rpartition(".")[2] for step in steps]

    @property
    def _needed(self) -> tuple[Path, Path]:
        return self.graph, self.tokenizer

    def _json(self, name: str) -> object:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.is_file() else None
