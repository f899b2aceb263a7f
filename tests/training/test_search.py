"""The default model: what validation chooses, and that the bound and the audit allow for it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import linmc
from linmc._base.labelled import Labelled
from linmc._features import Recipe
from linmc._features.ngrams import Ngrams
from linmc._learners import Options
from linmc._peers import ALONE
from linmc._solvers import Job
from linmc._training import validation
from linmc._training.validation import Folds, Trial, Validation

pytestmark = pytest.mark.filterwarnings("ignore::linmc.DataWarning")


def bands(m: int, seed: int = 0) -> pd.DataFrame:
    """The class is whether a dose is moderate, which no straight line can tell."""
    random = np.random.default_rng(seed)
    dose, age = random.uniform(0, 100, m).round(1), random.integers(18, 90, m)
    label = np.where(abs(dose - 50) < 22, "cured", "ill")
    return pd.DataFrame(
        {"dose": dose, "age": age, "site": random.choice([*"abc"], m), "label": label}
    )


def tickets(m: int, seed: int = 0) -> pd.DataFrame:
    """Texts that mostly tell the queue, and three columns that do not."""
    random = np.random.default_rng(seed)
    queue = random.integers(8, size=m)
    topics = np.where(random.random((m, 6)) < 0.45, queue[:, None], random.integers(8, size=(m, 6)))
    words = np.char.add("w", (topics * 1111 + random.integers(5, size=(m, 6))).astype(str))
    useless = {"amount": random.normal(size=m), "fee": random.normal(size=m)}
    useless["shop"] = random.choice([*"abcdefghijkl"], m)
    return pd.DataFrame({"text": [*map(" ".join, words)], **useless, "label": queue})


def error(model: linmc.Model, rows: pd.DataFrame) -> float:
    return float(np.mean(model.predict(rows) != rows["label"]))


@pytest.fixture(scope="module")
def curved() -> linmc.Model:
    return linmc.train(bands(600), label="label")


@pytest.mark.parametrize("options", [{}, {"learner": "logistic"}, {"C": 1, "reserve": 0}], ids=str)
def test_a_column_gets_a_curve_where_a_line_fails(options):
    model = linmc.train(bands(600), label="label", **options)
    assert error(model, bands(2000, 1)) < 0.05
    assert model.report.chosen_features["curves"] == ["dose", "age"]
    assert "chosen by validation: scaling, curves" in str(model.report)
    assert linmc.verify(model, bands(600)).verified


@pytest.mark.filterwarnings("ignore::linmc.TrainingWarning")
@pytest.mark.parametrize(
    ("m", "options"), [(300, {"plain": True}), (300, {"agnostic": True}), (99, {})], ids=str
)
def test_no_features_are_chosen(m, options):
    model = linmc.train(bands(m), label="label", **options)
    assert model.report.chosen_features is None and model.report.features == 5
    assert hasattr(model.report, "cross_validation") == (m >= 100)


def test_the_search_mostly_stays_where_there_is_nothing_to_gain():
    def stays(seed: int) -> bool:
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.normal(size=(300, 3)) * [1, 1, 1000], columns=[*"abc"])
        model = linmc.train(X, X["a"] + random.normal(size=300) > 0)
        return not model.report.chosen_features["curves"] and 0.3 < model.C_ < 0.4  # 1/‖x‖²

    assert sum(map(stays, range(10))) >= 7


def test_pixels_are_left_unscaled_unless_the_user_says_otherwise():
    random = np.random.default_rng(0)
    y = random.integers(2, size=200)
    X = random.normal(size=(200, 120)) * 0.01 + 1  # scaling would magnify this noise
    X[:, 0] = 1.5 * y + random.normal(size=200) * 0.3
    X = pd.DataFrame(X).add_prefix("pixel")
    assert not linmc.train(X, y, C=1).report.chosen_features["scaled"]
    assert linmc.train(X, y, C=1, scale=True).report.chosen_features["scaled"]


def test_useless_columns_beside_a_text_cost_nothing_and_a_telling_one_is_used():
    rows, later = tickets(500), tickets(2000, 1)
    alone = error(linmc.train(rows[["text", "label"]], label="label", text="text"), later)
    assert error(linmc.train(rows, label="label", text="text"), later) < alone + 0.01
    for table in rows, later:
        table["desk"] = np.array([*"wxyz"])[table["label"] % 4]
    assert error(linmc.train(rows, label="label", text="text"), later) < alone - 0.1


def test_a_useless_text_does_not_displace_the_other_columns():
    rows = bands(400).assign(text=tickets(400)["text"])
    model = linmc.train(rows, label="label", text="text")
    assert error(model, bands(1000, 1).assign(text=tickets(1000, 1)["text"])) < 0.1


def test_each_text_is_split_once(monkeypatch):
    sizes, of = [], Ngrams.of
    monkeypatch.setattr(Ngrams, "of", lambda texts: sizes.append(len(texts)) or of(texts))
    linmc.train(tickets(200), label="label", text="text")
    assert sizes == [200]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("learner", ["min-norm", "logistic"])
@pytest.mark.parametrize("spread", [0, 3e7], ids=["constant", "Unix times"])
def test_a_column_of_large_numbers_does_not_mislead_the_search(spread, learner):
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=300), random.uniform(0, spread, 300) + (1.7e9 if spread else 1e8)]
    y = X[:, 0] > 0.2
    for data in X, pd.DataFrame(X, columns=["good", "large"]):
        chosen, fixed = (
            np.mean(linmc.train(data, y, learner=learner, **options).predict(data) != y)
            for options in ({"C": "auto"}, {"C": 1, "plain": True})
        )
        assert chosen <= fixed + 0.02


def test_the_reserve_has_no_say(curved):
    rows, reserved = bands(600), curved.record.reserve.rows
    rows.loc[reserved, ["dose", "age", "label"]] = bands(600, 5).loc[reserved]
    other = linmc.train(rows, label="label")
    assert other.record.encoder == curved.record.encoder
    assert np.array_equal(other.coef_, curved.coef_)


def test_a_bound_from_kept_examples_is_void_after_any_choice_of_features_and_pays_for_C():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=[*"ab"])
    X["a"] += np.sign(X["a"])
    exact = {"reserve": 0, "tol": 1e-9, "scale": False}
    chosen = linmc.train(X, X["a"] > 0, **exact).report
    assert not chosen.chosen_features["curves"] and "choice of features" in chosen.bound_void
    searched = linmc.train(X, X["a"] > 0, plain=True, **exact)
    fixed = linmc.train(X, X["a"] > 0, plain=True, C=searched.C_, **exact)
    assert searched.risk_bound(0.05) == pytest.approx(fixed.risk_bound(0.05 / 49))


def test_the_audit_refuses_curves_in_a_model_that_claims_to_be_plain(curved):
    forged = replace(curved.record, options=replace(curved.record.options, plain=True))
    assert linmc.verify(linmc.Model(forged), bands(600)).checks[-1]["name"] == "features"


@pytest.mark.parametrize("grouped", [False, True])
def test_a_copy_does_not_flatter_the_validation_error(grouped):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 200)), random.integers(2, size=100)
    copied = random.permutation(np.r_[:100, :60, :60])
    group = np.arange(len(copied)) // 2 if grouped else None
    tried = linmc.train(X[copied], y[copied], group=group, reserve=0).report.cross_validation
    assert min(trial["error"] for trial in tried) > 0.3


def test_a_coarse_table_is_split_by_rows():
    rows = pd.DataFrame({"colour": [*"rgb"] * 100, "label": [*"xyy"] * 100})
    assert linmc.train(rows, label="label").report.cross_validation[0]["error"] == 0


def test_a_subsample_and_its_folds_keep_groups_whole(monkeypatch):
    monkeypatch.setattr(validation, "_MOST_EXAMPLES", 10_000)
    random = np.random.default_rng(0)
    groups = random.integers(5000, size=40_000)
    sample = Labelled(np.zeros((40_000, 1)), random.integers(2, size=40_000), np.arange(2))
    folds = Folds.of(sample, groups, None, ALONE)
    part = np.full(40_000, -1)
    part[folds.rows] = folds.fold
    assert folds.n == 1 and 9000 < len(folds.rows) < 11_000
    assert pd.Series(part).groupby(groups).nunique().max() == 1


def test_the_lead_is_that_of_a_paired_t_test_on_the_groups():
    random = np.random.default_rng(0)
    y, groups = (random.random(300) < 0.4).astype(int), np.arange(300) // 3
    sample = Labelled(2.0 * y[:, None] - 1, y, np.arange(2))  # which every fit gets right
    folds = Folds.of(sample, groups, None, ALONE)
    found = Validation(lambda _: sample, folds, Options(), Job(), ALONE, []).compare(
        None, Trial(Recipe(), 1.0)
    )
    expected = stats.ttest_rel(np.bincount(groups, y), np.zeros(100)).statistic
    assert found == pytest.approx((y.mean(), 0, expected))


def test_a_checkpoint_does_not_repeat_the_search(tmp_path, curved, monkeypatch):
    linmc.train(bands(600), label="label", checkpoint=tmp_path / "saved")
    monkeypatch.setattr(Validation, "_fits", None)
    again = linmc.train(bands(600), label="label", checkpoint=tmp_path / "saved")
    assert again.report.cross_validation == curved.report.cross_validation
    assert again.record.encoder == curved.record.encoder


def test_every_source_gives_the_same_predictions_whichever_trained(tmp_path):
    polars = pytest.importorskip("polars")
    rows = bands(200).assign(note=tickets(200)["text"])
    rows.loc[::17, "dose"] = np.nan
    paths = [tmp_path / f"rows.{suffix}" for suffix in ("csv", "jsonl", "parquet", "xlsx")]
    rows.to_csv(paths[0], index=False)
    rows.to_json(paths[1], orient="records", lines=True)
    rows.to_parquet(paths[2])
    rows.to_excel(paths[3], index=False)
    sources = [*paths, rows, polars.read_parquet(paths[2])]
    models = [linmc.train(source, label="label") for source in sources]
    assert models[0].report.chosen_features["curves"]
    scores = [model.decision_function(source) for model in models for source in sources]
    assert all(np.array_equal(own, scores[0]) for own in scores)


def test_a_curve_is_one_contribution_with_the_cell_as_written(curved, tmp_path):
    rows = bands(5, 3).assign(dose=[3.5, 50.25, 99.0, 140.0, np.nan])
    curved.save(tmp_path / "model")
    model = linmc.load(tmp_path / "model")
    for row, score in enumerate(model.decision_function(rows)):
        terms = {t["feature"]: t for t in linmc.explain(model, rows, row).contributions}
        dose = "dose" if row < 4 else "dose=(missing)"
        assert terms.keys() <= {dose, "age", f"site={rows['site'][row]}", "(intercept)"}
        assert sum(term["contribution"] for term in terms.values()) == pytest.approx(abs(score))
        assert row == 4 or terms["dose"]["cell"] == ["3.5", "50.25", "99", "140"][row]


def test_the_curve_that_is_drawn_is_what_the_column_adds_to_the_score(curved):
    doses, effects = curved.record.encoder.effect(0, curved.coef_[0], 120.0)
    scores = curved.decision_function(pd.DataFrame({"dose": doses, "age": 40, "site": "a"}))
    np.testing.assert_allclose(np.diff(effects), np.diff(scores), atol=1e-12)


def test_an_explanation_is_drawn_but_never_over_the_data(curved, tmp_path):
    bands(5).to_csv(data := tmp_path / "rows.svg", index=False)
    linmc.explain(curved, data, plot=tmp_path / "why.svg")
    assert f"dose = {bands(5)['dose'][0]:g}" in (tmp_path / "why.svg").read_text()
    with pytest.raises(ValueError, match="overwritten"):
        linmc.explain(curved, data, plot=data)
