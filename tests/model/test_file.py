"""Saving and loading: nothing is lost, and no file can do worse than raise a ValueError."""

import contextlib
import errno
import math
import os
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

import linmc
from linmc import LogisticClassifier, MinNormClassifier, PerceptronClassifier, SequenceClassifier
from linmc._model import read_record
from tests.forging import alter, contents, edits, forge
from tests.problems import chains, separable

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
MODELS = sorted(FIXTURES.parent.glob("format-*/*.linmc"))


def named():
    X, y = separable()
    return pd.DataFrame(X, columns=["é", "b", "c", "d"]), pd.Series(["NA", "名詞", "1"])[y]


def labelled(*names):
    return separable()[0], np.array(names)[separable()[1]]


def tagged():
    X, y = chains()
    return [[{"look": str(row.argmax())} for row in x] for x in X], y


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.linmc"
    path.write_bytes((FIXTURES / "hard.linmc").read_bytes())
    return path


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (MinNormClassifier(C=math.inf, fit_intercept=False), labelled(2**40, 2**40 + 1, -1)),
        (MinNormClassifier(C=[0.1, 1.0], tol=0.01), named()),
        (MinNormClassifier(class_weight={False: 1.0, True: 2.0}), labelled(True, False, False)),
        (MinNormClassifier(class_weight="balanced"), labelled(0.0, 1.0, 2.0)),
        (PerceptronClassifier(shuffle=True, random_state=5), labelled("a", "b c", "\n")),
        (PerceptronClassifier(average=True, max_iter=500), separable()),
        (MinNormClassifier(agnostic=True, C="auto", backend="numba"), separable()),
        (LogisticClassifier(C=3.0, class_weight="balanced"), named()),
        (SequenceClassifier(learner="logistic", constraints=[(0, 2)]), chains()),
        (SequenceClassifier(C=math.inf), chains()),
        (SequenceClassifier(learner="perceptron"), tagged()),
    ],
)
def test_a_loaded_model_is_the_saved_one(model, data, path):
    model.fit(*data).save(path)
    loaded = linmc.load(str(path))
    assert type(loaded) is linmc.Model and loaded.record.options == model.record.options
    for name in (name for name in dir(model) if name.endswith("_") and name[0] != "_"):
        np.testing.assert_equal(getattr(loaded, name, None), getattr(model, name, None))
    assert loaded.classes_.dtype == model.classes_.dtype
    np.testing.assert_equal(loaded.predict(data[0]), model.predict(data[0]))
    assert loaded.record.proof == model.record.proof

    before = contents(path)
    loaded.save(path)
    np.testing.assert_equal(contents(path), before)


def test_it_is_plain_safetensors_without_a_training_example(path):
    X, y = separable()
    model = MinNormClassifier(C=math.inf).fit(X, y)
    model.save(path)
    metadata, tensors = contents(path)
    assert metadata["format_version"] == "3" and set(tensors) == {"weights", "kept", "sketch"}
    assert np.array_equal(tensors["weights"], np.c_[model.coef_, model.intercept_].ravel())
    assert np.array_equal(tensors["kept"], model.support_)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def fill_the_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*model\.linmc"):
        linmc.load(FIXTURES / "soft.linmc").save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_saving_follows_links_keeps_permissions_and_replaces_only_files(path):
    model = linmc.load(FIXTURES / "soft.linmc")
    link = path.with_name("a")
    pipe = path.with_name("b")
    path.chmod(0o600)
    link.symlink_to(path)
    model.save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert linmc.load(path).C_ == model.C_
    os.mkfifo(pipe)
    with pytest.raises(OSError, match="Not a regular file"):
        model.save(pipe)


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_is_named_and_not_run(path, protocol):
    path.write_bytes(pickle.dumps(Trap(path.with_name("ran")), protocol))
    with pytest.raises(ValueError, match="is a pickle"):
        linmc.load(path)
    assert not path.with_name("ran").exists()


def test_other_files_are_named(path):
    alter(path, lambda metadata, _: metadata.update(format_version="4"))
    with pytest.raises(ValueError, match=r"format version 4.*upgrade"):
        linmc.load(path)
    save_file({"weights": np.ones(3)}, path)
    with pytest.raises(ValueError, match="another program's safetensors"):
        linmc.load(path)
    with pytest.raises(ValueError, match="is a linmc checkpoint, not a linmc model"):
        linmc.load(FIXTURES / "soft.checkpoint")
    with pytest.raises(ValueError, match="is not a linmc model"):
        linmc.load(FIXTURES / "rows.csv")


def test_every_truncation_is_named(path):
    data = path.read_bytes()
    for length in [*range(12), *range(12, len(data), 7), len(data) - 1]:
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="truncated" if length else "empty"):
            linmc.load(path)


def load_and_use(path):
    """The weights, if the file loads; and then the model must work."""
    try:
        model = linmc.load(path)
    except ValueError as error:
        assert path.name in str(error)
        return None
    if not hasattr(model, "transitions_"):
        names = getattr(model, "feature_names_in_", None)
        row = np.zeros((1, model.n_features_in_))
        X = row if names is None else pd.DataFrame(row, columns=names)
        with warnings.catch_warnings(action="ignore"):  # of numbers far out, as zero may be
            answered = not hasattr(model, "coverage_") or model.answers(X).item()
            assert model.predict(X)[0] in (model.classes_ if answered else [None])
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        assert 0 <= model.risk_bound() <= 1
    model.save(path)
    return model.coef_


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("loader") / "model.linmc"


@settings(max_examples=300)
@given(st.sampled_from(MODELS), st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3))
def test_damaged_bytes_give_the_same_weights_or_an_error(scratch, model, place, removed, added):
    data = model.read_bytes()
    at = int(place * len(data))
    scratch.write_bytes(data[:at] + added + data[at + removed :])
    weights = load_and_use(scratch)
    assert weights is None or np.array_equal(weights, read_record(model).predictor.coef)


@given(st.binary(max_size=64) | st.text('{}[]":,1a', max_size=20).map(str.encode), st.booleans())
def test_any_bytes_give_an_error(scratch, data, framed):
    scratch.write_bytes((len(data) + 1).to_bytes(8, "little") + b"{" + data if framed else data)
    assert load_and_use(scratch) is None


@settings(max_examples=600)
@given(st.sampled_from(MODELS), edits())
def test_any_description_or_tensor_gives_a_working_model_or_an_error(scratch, model, edit):
    scratch.write_bytes(model.read_bytes())
    forge(scratch, edit)
    weights = load_and_use(scratch)
    assert weights is None or np.isfinite(weights).all()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("weights", lambda w: w[1:]),
        ("weights", lambda w: w * np.nan),
        ("weights", lambda w: w.astype(np.float32)),
        ("kept", lambda kept: kept[::-1]),
        ("kept", lambda kept: kept + 10**6),
        ("kept", lambda kept: kept - 10**6),
        ("kept", lambda kept: kept[None]),
    ],
)
def test_an_impossible_tensor_is_named(path, name, change):
    forge(path, lambda _, tensors: tensors.update({name: change(tensors[name])}))
    with pytest.raises(ValueError, match=f"damaged model: its '{name}'"):
        linmc.load(path)
