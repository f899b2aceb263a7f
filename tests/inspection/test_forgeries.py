"""No edit of a model file, with a fresh checksum, claims more than the data prove and verifies."""

import copy
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

import linmc
from benchmarks.guarantees import blobs
from linmc._certificates import NEVER
from linmc._engine import Weights
from linmc._learners.soft_margin import SoftMargin
from linmc._model import container
from tests.forging import contents, forge, places, values

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table():
    """Two rows for each of 150 customers, and a few copies."""
    X, y = blobs(np.random.default_rng(0), 300)
    X[-10:], y[-10:] = X[:10], y[:10]
    frame = pd.DataFrame(X[:, :3], columns=[*"abc"]).assign(label=np.array([*"xyz"])[y])
    return frame.assign(user_id=np.random.default_rng(0).permutation(300) // 2)


def separable():
    X, y = linmc.datasets.make_separable(80, 3, 3, margin=0.2, random_state=0)
    return pd.DataFrame(X, columns=[*"abc"]).assign(label=y).iloc[[*range(80), *range(20)]]


CASES = {
    "groups": (table, {"reserve": 0.5, "scale": True}),
    "rounds": (table, {"ignore": "user_id", "independent": True, "rounds": 1}),
    "answers": (table, {"reserve": 0.5, "max_error": 0.3}),
    "recall": (table, {"reserve": 0.5, "min_recall": {"x": 0.7}}),
    "soft margin": (separable, {"reserve": 0, "tol": 1e-7}),
    "perceptron": (separable, {"learner": "perceptron"}),
}


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    make, options = CASES[request.param]
    data, path = make(), tmp_path_factory.mktemp("forged") / "model"
    defaults = {} if "learner" in options else {"C": 1}
    linmc.train(data, label="label", **defaults | options).save(path)
    metadata, tensors = contents(path)
    return data, path, json.loads(metadata["description"]), tensors, claims(linmc.load(path), data)


def claims(model, data):
    """What the model says of new data, where lower is stronger; and what that is about."""
    record, report = model.record, model.report
    risks = [1 if report.bound_void else record.proof.certificate.bound(0.05)]
    if guarantee := record.proof.guarantee:
        risks += [guarantee.promise.risk, guarantee.delta]
    about = report.guarantee and report.guarantee["price"], report.to_dict().get("reserve_error")
    return risks, (
        *about,
        report.training_error,
        report.counted,
        linmc.evaluate(model, data).by_class,
    )


def check(case, description, tensors):
    data, path, *_, (risks, about) = case
    path.write_bytes(container.encode("model", description, tensors))
    try:
        model = linmc.load(path)
        verified = linmc.verify(model, data).verified
    except ValueError:
        return False
    if verified:
        now, subject = claims(model, data)
        assert subject == about and all(np.array(now) >= np.array(risks) - 1e-12)
    return verified


def changes(old, other, factor):
    if isinstance(old, bool):
        return [not old]
    if isinstance(old, int):
        return [old - 1, old + 1]
    return [old * factor, old + (1 - factor)] if isinstance(old, float) else [other]


@settings(max_examples=2, phases=[Phase.generate])  # to shrink a failure would take many minutes
@given(other=values, factor=st.floats(0.3, 0.99))
def test_each_field_edited(case, other, factor):
    _, _, honest, tensors, _ = case
    assert check(case, honest, tensors)
    for number, (parent, key) in enumerate(places(honest)):
        # A δ that is a little smaller may be just as true.
        for new in [1e-9, 0.5] if key == "delta" else changes(parent[key], other, factor):
            description = copy.deepcopy(honest)
            list(places(description))[number][0][key] = new
            note(f"{key} = {new!r}")
            check(case, description, tensors)


def test_each_tensor_edited(case):
    _, _, description, tensors, _ = case
    for name, old in tensors.items():
        check(
            case, description, {other: value for other, value in tensors.items() if other != name}
        )
        for new in old[1:], old[:2], 0 * old, old[::-1], old + 1:
            verified = check(case, description, tensors | {name: new})
            assert not verified or np.array_equal(new, old) or name in ("kept", "picked_in")


@pytest.mark.parametrize("how", ["contradictory rows", "tiny weights"])
def test_a_bound_from_two_kept_rows_fails(tmp_path, how):
    random = np.random.default_rng(0)
    X, y = random.integers(256, size=(200, 300)).astype(float), random.integers(2, size=200)
    y[:2], weight = (0, 1), None
    if how == "contradictory rows":
        X[1] = X[0]
    else:
        weight = np.where(np.arange(200) < 2, 1, 1e-12)
    linmc.MinNormClassifier().fit(X, y, weight).save(path := tmp_path / "model")

    def forgery(description, tensors):
        tensors["kept"] = np.arange(2)
        counts = {
            "n_distinct": len(np.unique(X, axis=0)),
            "n_kept": 3,
            "n_absent": 0,
            "n_choices": 1,
        }
        description["certificate"] = {"method": "campi-garatti", **counts}

    forge(path, forgery)
    assert linmc.load(path).risk_bound() < 0.06 and not linmc.verify(linmc.load(path), X, y)


def test_swapped_names_of_features_fail(tmp_path):
    data, path = separable(), tmp_path / "model"
    linmc.PerceptronClassifier().fit(data[[*"abc"]], data["label"]).save(path)
    assert linmc.verify(linmc.load(path), data)
    forge(path, lambda description, _: description.update(feature_names=[*"bac"]))
    assert not linmc.verify(linmc.load(path), data)
    linmc.train(data, label="label").save(path)
    forge(path, lambda description, _: description.update(feature_names=[*"bac"]))
    with pytest.raises(ValueError, match="feature_names"):
        linmc.load(path)


def test_a_stricter_promise_fails_however_consistently_it_is_written(tmp_path):
    data, path = table(), tmp_path / "model"
    linmc.train(data, label="label", reserve=0.5, max_error=0.3).save(path)

    def forgery(description, _):
        for part in description["guarantee"], description["reserve"]["plan"]:
            part["promise"]["level"] = 0.05

    forge(path, forgery)
    assert linmc.verify(linmc.load(path), data).checks[-1]["name"] == "guarantee"


def test_a_bound_that_ignores_the_groups_fails(tmp_path):
    data, path = table(), tmp_path / "model"
    linmc.train(data, label="label", ignore="user_id", independent=True).save(path)
    assert "as you said" in str(linmc.verify(linmc.load(path), data))
    forge(path, lambda description, _: description.update(independent=False))
    assert not linmc.verify(linmc.load(path), data)


def test_a_guarantee_that_was_not_proved_does_not_load(tmp_path):
    linmc.train(table(), label="label", reserve=0.5, max_miss=0.3).save(path := tmp_path / "model")
    forge(path, lambda description, _: description["guarantee"].update(threshold=-NEVER))
    with pytest.raises(ValueError, match="guarantee"):
        linmc.load(path)


def test_a_new_file_cannot_plead_the_old_rules(tmp_path):
    data, path = pd.concat([separable()] * 3), tmp_path / "model"
    linmc.train(data, label="label", learner="perceptron", independent=True).save(path)
    forge(path, lambda d, _: d.update(old_rules=True, independent=False, summary=None))
    assert "claims more" in linmc.verify(linmc.load(path), data).reason


def test_weights_that_suit_the_reserve_fail_however_near_the_optimum(monkeypatch):
    """With a tiny C all small weights are near the optimum. The forger's counts are all true."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 600)), random.integers(2, size=400)
    options = {"C": 1e-9, "min_recall": {1: 0.8}, "no_intercept": True}
    honest, solve = linmc.train(X, y, **options), SoftMargin.solve
    rows = honest.reserved_
    # The classes now part at a threshold above 0, so the best label is as often wrong as before.
    lift = np.linalg.lstsq(X[rows], 1e-6 * (1 + y[rows]))[0] / 2

    def cheat(learner, sample, C, job):
        fit = solve(learner, sample, C, job)
        w = fit.weights.dense + np.r_[-lift, lift]
        leads = (2 * sample.labels - 1) * (sample.X @ (w[600:] - w[:600]))
        objective = w @ w / 2 + C * np.maximum(1 - leads, 0).sum()
        return replace(fit, weights=Weights(len(w), w), objective=objective, gap=objective * 9e-4)

    with monkeypatch.context() as patch:
        patch.setattr(SoftMargin, "solve", cheat)
        forged = linmc.train(X, y, **options)
    assert forged.risk_bound() < 0.35 and linmc.verify(forged, X, y).checks[-1]["name"] == "replay"
    assert not linmc.verify(forged, X, y)
