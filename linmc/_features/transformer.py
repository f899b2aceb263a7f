"""Running a pretrained encoder with ONNX Runtime, as its repository says."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from linmc._features.repository import Repository

_TOKENS_AT_ONCE = 2048
_TEXTS_AT_ONCE = 2**14
_USUAL_LENGTH, _LONGEST = 512, 2**16  # a greater length stands for "not stated"
_POOLED = "sentence_embedding"  # the output of a graph that does its own pooling
_GPUS: dict[str, dict[str, str]] = {
    "CUDAExecutionProvider": {"use_tf32": "0"},  # which would keep only three digits
    "MIGraphXExecutionProvider": {},
    "ROCMExecutionProvider": {},
    "DmlExecutionProvider": {},
}
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {  # of texts × tokens × numbers
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len": lambda tokens: tokens.sum(axis=1) / np.sqrt(tokens.shape[1]),
    "weightedmean": lambda tokens: np.average(tokens, 1, np.arange(tokens.shape[1]) + 1),
    "lasttoken": lambda tokens: tokens[:, -1],
}


class Transformer:
    def __init__(self, repository: Repository) -> None:
        tokenizer = Tokenizer.from_file(str(repository.tokenizer))
        stated = repository.settings("sentence_bert_config.json")
        lengths = (
            stated.get("max_seq_length"),
            tokenizer.truncation and tokenizer.truncation.max_length,
            repository.settings("tokenizer_config.json").get("model_max_length"),
        )
        length = next((n for n in lengths if type(n) is int and 0 < n <= _LONGEST), _USUAL_LENGTH)
        tokenizer.truncation, tokenizer.padding = Truncation(max_length=length), None
        self._tokenizer, self._lowers = tokenizer.compile(), bool(stated.get("do_lower_case"))

        self._session = _session(repository)
        self._inputs = {one.name: one.type for one in self._session.get_inputs()}
        outputs = [one.name for one in self._session.get_outputs()]
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        self._poolings = [] if _POOLED in outputs else _poolings(repository)
        self.size = next(self.batches(["a"]))[1].shape[1]

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[list[str], np.ndarray]]:
        """Texts with their unit vectors. Those of a batch have as many tokens: none is padded."""
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[first : first + _TEXTS_AT_ONCE]
            valid = [text.encode(errors="replace").decode() for text in some]
            found = self._tokenizer.encode_batch([t.lower() if self._lowers else t for t in valid])
            pairs = zip(some, (one.ids for one in found), strict=True)
            for length, group in groupby(sorted(pairs, key=_length), _length):
                own, step = list(group), max(1, _TOKENS_AT_ONCE // max(length, 1))
                for start in range(0, len(own) if length else 0, step):
                    batch, ids = zip(*own[start : start + step], strict=True)
                    yield list(batch), self._vectors(np.array(ids))

    def _vectors(self, ids: np.ndarray) -> np.ndarray:
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        given = {
            name: known[name].astype(np.int32 if "int32" in kind else np.int64)
            for name, kind in self._inputs.items()
            if name in known
        }
        found = self._session.run([self._output], given)[0].astype(np.float32)
        if found.ndim == 3:
            found = np.hstack([pooling(found) for pooling in self._poolings])
        norms = np.linalg.norm(found, axis=1, keepdims=True)
        return found / np.where(norms > 0, norms, 1)


def _length(pair: tuple[str, Sequence[int]]) -> int:
    return len(pair[1])


def _session(repository: Repository) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors are raised
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    gpus = [gpu for gpu in _GPUS.items() if gpu[0] in onnxruntime.get_available_providers()]
    providers = [*gpus, "CPUExecutionProvider"]
    return onnxruntime.InferenceSession(str(repository.graph), options, providers)


def _poolings(repository: Repository) -> list[Callable[[np.ndarray], np.ndarray]]:
    """The mean, unless others are stated: by name, or by flags as in `pooling_mode_cls_token`."""
    if others := set(repository.modules) - {"Transformer", "Pooling", "Normalize"}:
        raise ValueError(f"its ONNX graph lacks the step {min(others)!r} of modules.json")
    stated = repository.settings("1_Pooling/config.json")
    flags = [name.removeprefix("pooling_mode_") for name, on in stated.items() if on is True]
    flags = [name.removesuffix("_tokens").removesuffix("_token") for name in flags]
    named = stated.get("pooling_mode") or [name for name in _POOLINGS if name in flags] or "mean"
    return [_POOLINGS[name] for name in (named if isinstance(named, list) else [str(named)])]
