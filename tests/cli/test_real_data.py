"""The whole job on public data."""

import json

import pandas as pd
import pytest

import linmc
from tests.cli.running import report, run


def test_dna_by_the_hard_margin(data_dir, model):
    train, test = data_dir / "dna" / "dna.scale.gz", data_dir / "dna" / "dna.scale.t.gz"
    result = report("train", train, "--hard", "--no-intercept", "--model", model)
    assert 2 * result["objective"] == pytest.approx(106.942220, rel=1e-7)
    assert report("evaluate", test, "--model", model)["error"] < result["risk_bound"] < 0.2
    assert report("verify", train, "--model", model)["verified"]
    assert not report("verify", test, "--model", model, status=1)["verified"]


def test_unscaled_pendigits_converge_with_the_defaults(data_dir, model):
    train = data_dir / "pendigits" / "pendigits.train.svm.gz"
    assert report("train", train, "--model", model)["converged"]
    result = report("train", train, "--model", model, "--reserve", 0, "-C", 1)
    assert result["converged"] and result["objective"] == pytest.approx(695.1, rel=1.1e-3)
    assert report("verify", train, "--model", model)["verified"]


def test_adult_as_published(data_dir, model):
    train, test = (data_dir / "adult" / f"adult.{part}.csv.gz" for part in ("train", "test"))
    bound = report("train", train, "--model", model)["risk_bound"]
    result = run("evaluate", test, "--model", model, "--json")
    assert json.loads(result.stdout)["error"] < 0.138 < bound < 0.16
    assert "'>50K.' as '>50K'" in result.stderr
    assert report("verify", train, "--model", model)["verified"]


def test_penguins_are_predicted_despite_their_blanks(data_dir, model):
    data = data_dir / "penguins" / "penguins.csv"
    run("train", data, "--model", model, "--label", "species")
    rows = pd.read_csv(data)
    blank = rows.isna().any(axis=1)
    labels = pd.Series(report("predict", data, "--model", model)["labels"])
    assert blank.sum() == 11 and (labels == rows["species"])[blank].mean() > 0.8
    assert linmc.load(model).predict(rows).tolist() == labels.tolist()
    assert report("verify", data, "--model", model)["verified"]


def test_atis_is_tagged_with_the_defaults(data_dir, model):
    folder = data_dir / "ud_english_atis"
    assert report("train", folder / "en_atis-ud-train.conllu.gz", "--model", model)["converged"]
    assert (
        report("evaluate", folder / "en_atis-ud-test.conllu.gz", "--model", model)["error"] < 0.011
    )
