"""Curves, and the weight of the columns beside a text."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

import linmc
from linmc._features import Cells, ColumnPlan, Encoder, Recipe
from linmc.datasets import from_frame


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "age": np.where(random.random(300) < 0.1, np.nan, random.integers(18, 90, 300)),
            "member": random.integers(2, size=300),
            "gain": np.where(random.random(300) < 0.9, 0, random.exponential(1000, 300)),
            "plan": random.choice(["basic", "plus"], 300),
            "note": random.choice(["lost my card", "wrong fee again", "thank you"], 300),
            "label": random.choice(["a", "b"], 300),
        }
    )
    return from_frame(rows, label="label", text=["note"])


def fitted(data, rows=None, **recipe) -> Encoder:
    cells = Cells.of(data.X, ColumnPlan(data.schema.features))
    return Encoder.of(cells, data.schema, Recipe(**recipe), rows)


def test_the_hats_are_linear_splines_that_stay_level_outside_and_are_zero_for_a_blank(data):
    encoder = fitted(data, range(40), quantiles=6)
    X, names = encoder.transform(data.X).toarray(), encoder.feature_names
    assert encoder.curves.columns == (0, 2)  # two values make no curve
    for name, knots in zip(["age", "gain"], encoder.curves.knots, strict=True):
        values = data.X[name].to_numpy(float)
        inside = np.nan_to_num(values).clip(knots[0], knots[-1])
        splines = BSpline.design_matrix(inside, [knots[0], *knots, knots[-1]], 1).toarray()
        hats = X[:, [own.startswith(f"{name}@") for own in names]]
        np.testing.assert_allclose(hats, splines * ~np.isnan(values)[:, None], atol=1e-12)


def test_the_knots_come_from_the_training_rows_and_reach_into_a_thin_tail(data):
    gains = data.X["gain"].to_numpy()[:200]
    knots = fitted(data, range(200), quantiles=6).curves.knots[1]
    assert set(knots) <= set(gains) and len(knots) == 6  # though nine in ten are 0


def test_many_rows_at_once_get_the_features_of_each_alone(data):
    encoder = fitted(data, quantiles=16)
    X = encoder.transform(pd.concat([data.X] * 150))
    for row in 0, 7, 299:
        assert (X[row - 300] != encoder.transform(data.X[row : row + 1])).nnz == 0


def test_the_weight_multiplies_all_but_the_text(data):
    full, light, none = (fitted(data, quantiles=6, weight=w) for w in (1.0, 0.3, 0.0))
    text = np.char.startswith(full.feature_names, "note:")
    X = full.transform(data.X).toarray()
    np.testing.assert_allclose(light.transform(data.X).toarray(), X * np.where(text, 1, 0.3))
    assert np.array_equal(none.transform(data.X).data, X[:, text][X[:, text] != 0])


def test_the_largest_numbers_do_not_overflow():
    rows = pd.DataFrame({"x": [-1.7e308, 1.6e308, 1.7e308, 0.0], "label": [*"abab"]})
    data = from_frame(rows, label="label")
    X = fitted(data, range(3), quantiles=6, scale=False).transform(rows).toarray()
    np.testing.assert_allclose(X[3, 1:], [16 / 33, 17 / 33, 0])


@pytest.mark.parametrize(
    "damage",
    [
        {},
        {"weight": -1.0},
        {"weight": "1"},
        {"curves": None},
        {"curves": {"quantiles": 6, "columns": [3], "knots": [[0.0, 1.0, 2.0]]}},
        {"curves": {"quantiles": 6, "columns": [0], "knots": [[0.0, 2.0, 1.0]]}},
        {"curves": {"quantiles": 6, "columns": [0], "knots": []}},
    ],
    ids=str,
)
def test_it_is_stored_and_damage_is_refused(data, damage):
    encoder = fitted(data, quantiles=6, weight=0.3)
    stored = json.loads(json.dumps(encoder.to_json())) | damage
    if not damage:
        assert Encoder.from_json(stored, data.schema) == encoder
        return
    with pytest.raises(ValueError, match="invalid"):
        Encoder.from_json(stored, data.schema)


def test_an_effect_stays_level_outside_the_range_of_training():
    x = np.random.default_rng(0).uniform(0, 100, 1500)
    model = linmc.train(pd.DataFrame({"x": x, "label": (x > 45) & (x < 90)}), label="label")
    scores = model.decision_function(pd.DataFrame({"x": [-150, 0, 100, 290]}))
    assert scores[0] == scores[1] < 0 and scores[2] == scores[3] < 0
