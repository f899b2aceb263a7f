"""A sentence embedding, as a model names it. Nothing is fetched or run until a text is embedded."""

import os
import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from linmc._base.frontend import frontend
from linmc._base.messages import listed
from linmc._features.repository import Repository
from linmc._schema.features import require

if TYPE_CHECKING:
    from linmc._features.transformer import Transformer

_FOLDER = "LINMC_ENCODER"  # the variable that says where a model's encoder now lies
_PACKAGES = "onnxruntime", "tokenizers", "huggingface_hub", "tqdm"
_FEWEST_FOR_A_BAR = 500
_STORED = "name", "revision", "digest", "size"


@dataclass(frozen=True)
class Embedding:
    """Its numbers vary in their last bits with the machine, so nothing may hash them."""

    name: str  # of a repository, or else the path of a folder
    revision: str | None  # the repository's commit
    digest: str
    size: int
    known: dict[str, np.ndarray] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def named(cls, name: str | os.PathLike[str]) -> Self:
        """That of a folder, or of a repository's latest commit."""
        _require_packages()
        if os.path.isdir(name := os.fspath(name)):
            name, revision = os.path.abspath(name), None
            repository = Repository(Path(name))
        else:
            repository = Repository.fetched(name, None)
            revision = repository.folder.name
        transformer = _opened(name, repository)
        embedding = cls(name, revision, repository.digest, transformer.size)
        vars(embedding)["_transformer"] = transformer
        return embedding

    def remembering(self, remembers: bool = True) -> Self:
        """One that embeds no text twice, for a run. A server's must not, as it would only grow."""
        other = replace(self, known={} if remembers else None)
        vars(other).update(vars(self) | vars(other))  # with the encoder, if that is open
        return other

    def of(self, texts: Sequence[str]) -> np.ndarray:
        """A row of length 1 for each text, and zeros for a blank."""
        known = {} if self.known is None else self.known
        if new := [text for text in dict.fromkeys(texts) if text and text not in known]:
            batches, many = self._transformer.batches(new), len(new) >= _FEWEST_FOR_A_BAR
            with frontend().bar("Embedding", len(new)) if many else nullcontext(int) as advance:
                for batch, vectors in batches:
                    known.update(zip(batch, vectors, strict=True))
                    advance(len(batch))
        blank = np.zeros(self.size, np.float32)
        return np.array([known.get(text, blank) for text in texts], float).reshape(-1, self.size)

    @cached_property
    def _transformer(self) -> "Transformer":
        _require_packages()
        repository = self._repository()
        if not repository.lacking and repository.digest != self.digest:
            raise ValueError(
                f"{repository.folder} holds another encoder than the {self.name!r} that the "
                f"model was trained with: its digest is {repository.digest:.12}, not "
                f"{self.digest:.12}. Set {_FOLDER} to a folder with that one, or train again."
            )
        transformer = _opened(self.name, repository)
        require(transformer.size == self.size, "embedding")
        return transformer

    def _repository(self) -> Repository:
        if folder := os.environ.get(_FOLDER) or (self.revision is None and self.name):
            return Repository(Path(folder))
        with suppress(ValueError):
            cached = Repository.fetched(self.name, self.revision, offline=True)
            if cached.digest == self.digest:
                return cached
        return Repository.fetched(self.name, self.revision)

    def to_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in _STORED}

    @classmethod
    def from_json(cls, data: object) -> Self:
        name, revision, digest, size = map((data if isinstance(data, dict) else {}).get, _STORED)
        require(revision is None or bool(re.fullmatch("[0-9a-f]{40}", revision)), "embedding")
        require(type(name) is type(digest) is str and type(size) is int and size > 0, "embedding")
        return cls(name, revision, digest, size)  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), tuple(self.to_json().values())


def _opened(name: str, repository: Repository) -> "Transformer":
    from linmc._features.transformer import Transformer

    if lacking := repository.lacking:
        raise ValueError(
            f"The encoder {name!r} lacks {listed(lacking)} in {repository.folder}. It needs "
            f"an ONNX model and a tokenizer. If a model's encoder has moved, set {_FOLDER}."
        )
    try:
        return Transformer(repository)
    except Exception as error:  # ONNX Runtime's have no narrower base
        raise ValueError(f"The encoder {name!r} cannot be run: {error!s:.300}") from error


def _require_packages() -> None:
    if lacking := [name for name in _PACKAGES if find_spec(name) is None]:
        raise ValueError(f"An embedding needs {listed(lacking)}: pip install 'linmc[embed]'.")
