"""`linmc explain` and `linmc suspects`."""

import numpy as np
import pandas as pd
import pytest

import linmc
from tests.cli.running import refusal, report, run, write_csv
from tests.problems import M, noisy, separable


@pytest.mark.parametrize("k", [2, 3])
def test_contributions_are_values_times_differences_of_weights(tmp_path, model, k):
    X, y = noisy()
    X[5, 1] = 0
    data = write_csv(tmp_path / "rows.csv", X, y % k, ["a", "b", "[red]", "d"])
    run("train", data, "--model", model)
    loaded = linmc.load(model)
    weights = np.c_[loaded.coef_, loaded.intercept_]
    weights = np.r_[0 * weights, weights] if k == 2 else weights
    label, rival = np.argsort(-weights @ [*X[5], 1])[:2]
    parts = (weights[label] - weights[rival]) * [*X[5], 1]

    result = report("explain", data, "--model", model, "--row", 5)
    assert (result["label"], result["rival"]) == (str(label), str(rival))
    assert result["lead"] == pytest.approx(parts.sum())
    names, values = ["a", "b", "[red]", "d", "(intercept)"], [*X[5], 1]
    assert result["contributions"] == [
        {"feature": names[j], "value": values[j], "contribution": pytest.approx(parts[j])}
        for j in np.argsort(-abs(parts))[:-1]
    ]
    text = run("explain", data, "--model", model, "--row", 5).stdout
    assert "5, on line 7" in text and "\n[red] " in text
    assert f"from 0 to {M - 1}" in refusal("explain", data, "--model", model, "--row", M)


def test_changed_and_mistyped_labels_are_the_first_suspects(tmp_path, model):
    X, y = separable()
    labels = y.astype(object)
    labels[[4, 30]] = (y[[4, 30]] + 1) % 3
    run("train", write_csv(tmp_path / "a.csv", X, labels), "--model", model)
    labels[9] = "typo"
    data = write_csv(tmp_path / "b.csv", X, labels)
    typo, *rest = report("suspects", data, "--model", model, "--top", 999)["suspects"]
    assert typo == {"row": 9, "line": 11, "label": "typo", "suggested": str(y[9]), "margin": None}
    assert {(s["row"], s["suggested"]) for s in rest[:2]} == {(i, str(y[i])) for i in (4, 30)}
    assert len(rest) == M - 1 and rest == sorted(rest, key=lambda suspect: suspect["margin"])
    scores = linmc.load(model).decision_function(X)
    for suspect in rest:
        own, label = scores[suspect["row"]], labels[suspect["row"]]
        assert suspect["margin"] == pytest.approx(own[label] - np.delete(own, label).max())
    assert "unseen" in run("suspects", data, "--model", model).stdout
    assert "no labels" in refusal("suspects", write_csv(tmp_path / "c.csv", X), "--model", model)


def test_the_features_of_a_table_have_names_and_a_suspect_its_text(tmp_path, model):
    data = tmp_path / "reviews.csv"
    rows = [f"a fine meal number {i},{i or ''},lunch,good" for i in range(5)]
    rows += [f"\x1b[2J cold soup number {i},{i},dinner,bad" for i in range(5)]
    data.write_text("\n".join(["review,guests,meal,verdict", *rows]))
    run("train", data, "--model", model, "--text", "review")
    result = report("explain", data, "--model", model, "--row", 0)
    parts = {part["feature"]: part["contribution"] for part in result["contributions"]}
    assert parts["review:word=fine"] > 0 and parts["meal=lunch"] > 0 and "guests=(missing)" in parts
    assert sum(parts.values()) == pytest.approx(result["lead"])
    assert r"\x1b[2J cold soup number 3" in run("suspects", data, "--model", model).stdout


def test_changed_intents_are_found_and_the_right_one_stays_in_the_top_3(data_dir, tmp_path, model):
    rows, test = (data_dir / "clinc150" / f"clinc150.{part}.csv.gz" for part in ("train", "test"))
    rows, random = pd.read_csv(rows), np.random.default_rng(1)
    changed = random.choice(len(rows), 450, replace=False)
    rows.loc[changed, "intent"] = random.choice(rows["intent"].unique(), 450)
    rows.to_csv(data := tmp_path / "changed.csv", index=False)
    run("train", data, "--model", model)
    suspects = report("suspects", data, "--model", model, "--top", 450)["suspects"]
    assert np.isin([suspect["row"] for suspect in suspects], changed).mean() >= 0.75
    top = report("predict", test, "--model", model, "--top", 3)["top"]
    labels = np.array([[choice["label"] for choice in row] for row in top])
    assert (labels == pd.read_csv(test)[["intent"]].to_numpy()).any(axis=1).mean() >= 0.95
