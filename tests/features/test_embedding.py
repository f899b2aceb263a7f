"""Sentence embeddings, with a real encoder."""

import json
import pickle
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from tokenizers import Tokenizer

import linmc
from linmc._features import Embedding
from linmc._features.repository import Repository
from linmc._features.transformer import Transformer
from tests.cli.running import refusal, report
from tests.forging import contents, forge
from tests.texts import texts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAME = "Xenova/all-MiniLM-L6-v2"
WORDS = {"animal": "dog cat horse cow sheep goat", "fruit": "apple pear plum cherry peach grape"}
DATA = pd.DataFrame(
    [(f"I saw a {word}", label) for label, words in WORDS.items() for word in words.split()],
    columns=["text", "label"],
)


@pytest.fixture(scope="module")
def original():
    return Repository.fetched(NAME, None).folder


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("embedded") / "model"
    linmc.train(DATA, label="label", text="text", embed=NAME).save(path)
    return path


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(
        original, tmp_path / "encoder", copy_function=lambda a, b: Path(b).symlink_to(a)
    )


def test_it_knows_words_that_training_lacked(saved, original):
    model = linmc.load(saved)
    new = ["one tiger", "one mango", "one wolf", "one banana"]
    assert model.predict(new).tolist() == ["animal", "fruit"] * 2
    assert len(model.predict(["", "\ud800", "long " * 5000])) == 3
    assert pickle.loads(pickle.dumps(model)).predict(new[:1]) == ["animal"]
    stored = json.loads(contents(saved)[0]["description"])["encoder"]["embedding"]
    assert (stored["name"], stored["revision"], stored["size"]) == (NAME, original.name, 384)

    found = linmc.explain(model, new)
    terms = {term["feature"]: term["contribution"] for term in found.contributions}
    assert [name for name in terms if "embedding" in name] == ["text:(embedding)"]
    assert sum(terms.values()) == pytest.approx(found.lead)


@pytest.mark.parametrize("pooling", [None, "cls_token", "max_tokens"])
def test_the_stated_pooling_and_length(folder, pooling):
    """Against the graph run by hand, on a padded batch."""
    some = ["a dog", "the quick brown fox jumps over the lazy dog"]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    ids = np.array([one.ids[:16] for one in tokenizer.encode_batch(some)])
    if pooling:
        (folder / "1_Pooling").mkdir()
        (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
        (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 6}')
        ids[1, 5:] = [102] + [0] * 10
    given = {"input_ids": ids, "attention_mask": (ids > 0) * 1, "token_type_ids": 0 * ids}
    session = onnxruntime.InferenceSession(
        folder / "onnx/model.onnx", providers=["CPUExecutionProvider"]
    )
    for tokens, own, found in zip(
        session.run(None, given)[0], ids, Embedding.named(folder).of(some), strict=True
    ):
        tokens = tokens[own > 0]
        wanted = {None: tokens.mean(0), "cls_token": tokens[0], "max_tokens": tokens.max(0)}[
            pooling
        ]
        np.testing.assert_allclose(found, wanted / np.linalg.norm(wanted), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"rounds": 1, "C": [0.1, 1]},
        {"reserve": 0},
        {"min_recall": {"c0": 0.5}, "reserve": 0.5, "max_size": 12_000},
    ],
    ids=lambda options: ",".join(options),
)
def test_each_text_is_embedded_once_and_its_last_bits_do_not_matter(monkeypatch, options):
    data, seen, random = texts(60, 2), Counter(), np.random.default_rng(0)
    data = pd.concat([data, data[:5]], ignore_index=True)

    def batches(self, some, real=Transformer.batches):
        seen.update(text for text in some if text != "a")
        for batch, vectors in real(self, some):
            yield batch, vectors + random.normal(0, 1e-7, vectors.shape)

    monkeypatch.setattr(Transformer, "batches", batches)
    model = linmc.train(data, label="label", embed=NAME, **options)
    assert seen == Counter(set(data["text"]))
    assert (found := linmc.verify(model, data)), found
    assert seen == Counter(2 * [*set(data["text"])])
    assert bool(model.report.bound_void) == (options.get("reserve") == 0)
    assert linmc.evaluate(model, data).holdout_bound is None


def test_loading_fetches_and_runs_nothing(saved):
    script = (
        f"import sys, linmc; str(linmc.load({str(saved)!r}).report); "
        "assert not {'onnxruntime', 'tokenizers', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_without_a_network(saved, monkeypatch, tmp_path, folder):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert Embedding.named(NAME) == linmc.load(saved).record.embedding
    assert linmc.load(saved).predict(["a tiger"]) == ["animal"]
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(ValueError, match="not in Hugging Face's cache"):
        linmc.load(saved).predict(["a tiger"])
    monkeypatch.setenv("LINMC_ENCODER", str(folder))
    assert linmc.load(saved).predict(["a tiger"]) == ["animal"]


def test_the_command_with_a_folder_that_changes(folder, tmp_path):
    DATA.to_csv(file := tmp_path / "texts.csv", index=False)
    files = file, "--model", tmp_path / "model"
    training = "train", *files, "--label", "label", "--embed", folder
    with pytest.raises(ValueError, match="column of text"):
        linmc.train(np.eye(4), [0, 1, 0, 1], embed=folder)
    assert report(*training, "--text", "text")["features"] > 384
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 6}')
    assert "another encoder" in refusal("predict", *files)
    (folder / "modules.json").write_text('[{"type": "sentence_transformers.models.Dense"}]')
    assert "'Dense'" in refusal(*training, "--text", "text")
    (folder / "tokenizer.json").unlink()
    assert "lacks tokenizer.json" in refusal("predict", *files)


def test_a_revision_must_be_a_commit(saved, tmp_path):
    path = Path(shutil.copy(saved, tmp_path))
    forge(path, lambda description, _: description["encoder"]["embedding"].update(revision="main"))
    with pytest.raises(ValueError, match="embedding"):
        linmc.load(path)
