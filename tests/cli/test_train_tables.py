"""Tables with categories, text and blanks: from `linmc train` to the audit and to Python."""

import numpy as np
import pandas as pd
import pytest

import linmc
from tests.cli.running import refusal, report, run
from tests.cli.test_verify import failure
from tests.forging import forge
from tests.problems import M, noisy

CLAIM = {"method": "campi-garatti", "n_distinct": M, "n_absent": 0, "n_choices": 1}


@pytest.fixture
def frame():
    X, y = noisy()
    size = np.where(np.arange(M) % 7, 1000 * X[:, 0], np.nan)
    colour = np.array(["red", "green", "blue"])[np.where(np.arange(M) % 5, y, 0)]
    return pd.DataFrame({"size": size, "mass": X[:, 1], "colour": colour, "label": y})


@pytest.fixture
def table(tmp_path, frame):
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_a_loaded_model_predicts_from_the_raw_frame(table, frame, model):
    text = run("train", table, "--model", model).stdout
    assert (
        "no bound on its error on new rows, because the scaling" in text
        and "--reserve" in text
        and "standardised" in text
    )
    loaded, numbers = linmc.load(model), frame[["size", "mass"]]
    scaled = ((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0)
    by_hand = np.c_[scaled, frame["size"].isna(), pd.get_dummies(frame["colour"])].astype(float)
    scores = by_hand @ loaded.coef_.T + loaded.intercept_
    np.testing.assert_allclose(loaded.decision_function(frame.iloc[:, ::-1]), scores, atol=1e-9)
    assert loaded.feature_names_.tolist() == [
        *("size", "mass", "size=(missing)"),
        *("colour=blue", "colour=green", "colour=red"),
    ]
    assert loaded.feature_names_in_.tolist() == ["size", "mass", "colour"]
    assert report("predict", table, "--model", model)["labels"] == list(map(str, scores.argmax(1)))


def test_only_scaling_voids_the_bound(table, rough, model):
    for data, option, void in (
        (table, "--no-scale", False),
        (table, "--scale", True),
        (rough, "--no-scale", False),
        (rough, "--scale", True),
    ):
        bound = report("train", data, "--model", model, "-C", 0.01, "--tol", 1e-9, option)[
            "risk_bound"
        ]
        assert (bound is None) == void
        assert report("verify", data, "--model", model)["risk_bound"] == bound


def test_the_audit_fits_the_encoder_again(table, frame, model):
    run("train", table, "--model", model)
    honest = model.read_bytes()
    for forgery in (
        lambda d, t: d.update(certificate=CLAIM | {"n_kept": len(t["kept"]) + 1}),
        lambda d, _: d["encoder"]["numbers"]["highs"].__setitem__(0, 1e9),
    ):
        model.write_bytes(honest)
        forge(model, forgery)
        assert failure(table, model) in ("certificate", "features")
    model.write_bytes(honest)
    frame.loc[3, "colour"] = "pink"
    frame.to_csv(table, index=False)
    assert failure(table, model) == "data"


def test_a_model_of_text_takes_strings(tmp_path, model):
    data = tmp_path / "intents.txt"
    lines = [f"__label__{w} please {w} number {i} now" for i in range(9) for w in ("play", "stop")]
    data.write_text("\n".join(lines))
    assert report("train", data, "--model", model, "--reserve", 0.2)["reserved"] == 4
    loaded = linmc.load(model)
    assert loaded.predict(["stopping", "PLAY it"]).tolist() == ["stop", "play"]
    assert len(loaded.feature_names_) == loaded.estimator_.coef_.shape[1]
    assert report("verify", data, "--model", model)["verified"]


def test_options_for_rows_are_refused_on_sequences(tmp_path, model):
    (data := tmp_path / "tags.conll").write_text("a\tX\nb\tY\n\nb\tY\n")
    for options in ["--scale"], ["--class-weight", "balanced"]:
        assert "is for rows" in refusal("train", data, "--model", model, *options)
