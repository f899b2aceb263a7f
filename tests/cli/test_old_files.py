"""Files of every released format go on working. See tests/fixtures/README.md."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import linmc
from linmc._cli import app
from tests.cli.running import refusal, report, run
from tests.forging import edits, forge

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLDER = FIXTURES / "format-1"
EXPECTED = {
    f"{file.parent.name}/{name}": facts
    for file in sorted(FIXTURES.glob("*/expected.json"))
    for name, facts in json.loads(file.read_text(encoding="utf-8")).items()
}

# Soft margins without a reserve. Their bound took them for the optimum, and could be false.
APPROXIMATE = "format-1/choice", "format-1/soft", "format-1/weighted", "format-2/unscaled"


def arguments(name):
    path = FIXTURES / f"{name}.linmc"
    return path.parent / EXPECTED[name]["data"], "--model", path


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_predicts_and_is_audited_as_when_it_was_written(name):
    assert report("predict", *arguments(name))["labels"] == EXPECTED[name]["labels"]
    result = report("verify", *arguments(name), status=int(name == "format-1/averaged"))
    bound = None if name in APPROXIMATE else EXPECTED[name]["risk_bound"]
    assert result["risk_bound"] == pytest.approx(bound)


@settings(max_examples=150)
@given(st.sampled_from(["format-2/rounds", "format-2/answers", "format-1/choice"]), edits())
def test_no_edit_of_a_model_lowers_its_bound_and_passes_the_audit(tmp_path_factory, name, edit):
    data, option, honest = arguments(name)
    forge(forged := shutil.copy(honest, tmp_path_factory.getbasetemp() / "forged"), edit)
    line = ["verify", str(data), option, str(forged), "--json"]
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    if result.exit_code == 0:
        assert (json.loads(result.stdout)["risk_bound"] or 1) > EXPECTED[name]["risk_bound"] - 1e-9


def test_a_model_of_feature_dicts():
    model = linmc.load(FOLDER / "dicts.linmc")
    assert model.predict([[{"word": "the"}, {"word": "can", "new": 1}]]) == [["DET", "NOUN"]]


@pytest.mark.parametrize("backend", ["numba", "jax"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_checkpoint_goes_on_to_the_optimum(tmp_path, model, version, backend):
    saved = shutil.copy(FIXTURES / f"format-{version}" / "soft.checkpoint", tmp_path)
    options = "--checkpoint", saved, "--backend", backend
    result = run("train", FOLDER / "rows.svm", "--model", model, *options)
    assert "Going on from" in result.stderr
    optimum = linmc.load(FOLDER / "soft.linmc").objective_
    assert linmc.load(model).objective_ == pytest.approx(optimum, rel=1e-3)


def test_a_checkpoint_goes_on_with_the_reserve_that_its_release_drew(tmp_path, model):
    data = FIXTURES / "format-2" / "many.svm"
    saved = shutil.copy(data.with_name("reserve.checkpoint"), tmp_path)
    for _ in "as the release left it", "as it has been saved since":
        result = run(
            "train", data, "--model", model, "--reserve", 0.2, "-C", 1, "--checkpoint", saved
        )
        loaded = linmc.load(model)
        assert "Going on from" in result.stderr and loaded.converged_
        assert loaded.objective_ == pytest.approx(43.379, rel=1e-3)  # the release's own results
        assert loaded.risk_bound() == pytest.approx(0.478728)
        assert report("verify", data, "--model", model)["verified"]


def test_one_that_had_no_reserve_is_refused_with_the_options_that_resume_it(tmp_path, model):
    data = FIXTURES / "format-2" / "many.svm"
    saved = Path(shutil.copy(data.with_name("many.checkpoint"), tmp_path))
    arguments, before = ("train", data, "--model", model, "--checkpoint", saved), saved.read_bytes()
    advice = refusal(*arguments).rpartition("defaults were ")[2].removesuffix(".")
    assert "--reserve 0 -C 1 --plain" in advice and saved.read_bytes() == before
    assert "Going on from" in run(*arguments, *advice.split()).stderr
    assert linmc.load(model).objective_ == pytest.approx(55.103, rel=1e-3)


def test_a_model_of_feature_dicts_is_audited_on_a_file_in_crfsuite_s_format(tmp_path):
    lines = (FOLDER / "tags.conll").read_text(encoding="utf-8").splitlines()
    data = tmp_path / "tags.crfsuite"
    data.write_text("\n".join(line and "{1}\tword\\:{0}".format(*line.split()) for line in lines))
    assert report("verify", data, "--model", FOLDER / "dicts.linmc")["verified"]


def test_what_an_older_search_for_C_left_is_verified_and_resumed(tmp_path, model):
    data = FIXTURES / "format-2" / "many.svm"
    assert report("verify", data, "--model", data.with_name("search.linmc"))["verified"]
    saved = shutil.copy(data.with_name("search.checkpoint"), tmp_path)
    result = run("train", data, "--model", model, "--reserve", 0, "--checkpoint", saved)
    assert "Going on from" in result.stderr and linmc.load(model).converged_
