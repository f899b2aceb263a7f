"""`linmc train`: its report, its options and its refusals."""

import math
import os
import re
import shlex
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save

import linmc
from tests.cli.running import (
    SENTENCES,
    refusal,
    report,
    run,
    write_conll,
    write_csv,
    write_svmlight,
)
from tests.problems import K, M, N, noisy, objective, separable

OLD = (Path(__file__).parents[1] / "fixtures" / "format-1" / "soft.linmc").read_bytes()


def test_the_report_describes_the_saved_model(rough, model):
    result = report("train", rough, "--model", model, "-C", 2, "--tol", 1e-9, "--delta", 0.1)
    (X, y), loaded = noisy(), linmc.load(model)
    assert [result[key] for key in ("examples", "features", "classes")] == [M, N, K]
    assert result["converged"] and result["kept"] == len(loaded.support_)
    assert result["objective"] == pytest.approx(objective(loaded, X, y, 2))
    assert result["duality_gap"] <= 1e-9 * result["objective"]
    assert result["training_error"] == pytest.approx(1 - loaded.score(X, y))
    assert result["risk_bound"] == linmc.risk_bound(result["kept"] + 1, M, 0.1)


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("--hard --no-intercept", linmc.MinNormClassifier(C=math.inf, fit_intercept=False)),
        (
            "--learner perceptron --shuffle 4",
            linmc.PerceptronClassifier(shuffle=True, random_state=4),
        ),
        ("--learner perceptron --average", linmc.PerceptronClassifier(average=True)),
        ("-C 1,0.01", linmc.MinNormClassifier(C=[0.01, 1])),
        (
            "-C auto --class-weight balanced",
            linmc.MinNormClassifier(C="auto", class_weight="balanced"),
        ),
        ("--agnostic --backend numba", linmc.MinNormClassifier(agnostic=True, backend="numba")),
    ],
)
def test_the_command_and_the_estimators_agree(clean, model, options, estimator):
    run("train", clean, "--model", model, *options.split())
    loaded = linmc.load(model)
    assert loaded.record.options == estimator.fit(*separable()).record.options
    np.testing.assert_allclose(loaded.coef_, estimator.coef_, atol=1e-9)


def test_the_text_says_what_the_bound_is_about(clean, rough, model):
    result = run("train", clean, "--model", model, "--hard", "--delta", 0.01)
    first, second = result.stdout.splitlines()[:2]
    assert first.startswith("The model is wrong on 0.00%") and "always guessing" in first
    assert second.endswith("of new rows are wrong, with 99% confidence.")
    assert "'label'" in result.stderr and "s elapsed" in result.stdout
    text = run("train", rough, "--model", model, "-C", "0.001,0.002", "--tol", 1e-6).stdout
    assert "among 2 values" in text and "100%, which says nothing" in text
    text = run("train", rough, "--model", model, "--tol", 0.1).stdout
    assert "and its duality gap" in text and "[red]model.linmc' --tol 0.1 --reserve" in text


def advice(*arguments):
    """The arguments of each command that a report advises."""
    lines = run(*arguments).stdout.splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("  linmc train")]


def test_an_option_is_advised_only_if_it_would_tighten_the_bound(tmp_path, model):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 4))
    data = write_csv(tmp_path / "many.csv", x, x[:, 0] + 0.7 * rng.normal(size=3000) > 0)
    arguments = "train", data, "--model", model
    assert advice(*arguments) == advice(*arguments, "--agnostic") == []
    for options in "--reserve 0 --tol 1e-6", "--reserve 0 --scale", "--reserve 0.01":
        if "0.01" in options:  # where few rows are wrong, the size of the reserve decides
            write_csv(data, x, x[:, 0] > 0)
        [better] = advice(*arguments, *options.split())
        bound = linmc.load(model).report.risk_bound or 1
        assert advice(*better) == [] and linmc.load(model).risk_bound() < bound / 1.5


def test_a_bound_is_rounded_up(tmp_path, model):
    x = np.random.default_rng(0).normal(size=(2, 3000, 4))
    x[..., 0] += np.sign(x[..., 0])
    data, test = (write_csv(tmp_path / f"{i}.csv", x[i], x[i, :, 0] > 0) for i in range(2))
    for delta in 0.01, 0.05, 0.3, 0.5, 0.9:
        for command, file, key in (
            ("train", data, "risk_bound"),
            ("verify", data, "risk_bound"),
            ("evaluate", test, "holdout_bound"),
        ):
            arguments = command, file, "--model", model, "--delta", delta
            shown = float(re.search(r"at most ([\d.]+)%", run(*arguments).stdout)[1]) / 100
            assert shown - 1e-4 < report(*arguments)[key] <= shown


def test_a_tagger_s_baseline_gives_every_position_the_commonest_tag(tmp_path, model):
    plain = [f"we/O say/O {i}/O" for i in range(6)]
    data = write_conll(
        tmp_path / "tags.conll", *plain, "fly/O to/O Rome/B-LOC", "Ann/B-PER is/O in/O"
    )
    assert report("train", data, "--model", model)["baseline_error"] == 2 / 8
    assert "always guessing 'O' is wrong on 25.00%" in run("train", data, "--model", model).stdout
    assert report("evaluate", data, "--model", model)["baseline_error"] == pytest.approx(2 / 24)


def test_cross_validation_counts_errors_on_rows_that_were_held_out(tmp_path, model):
    # With a feature of its own for each row, the training error is 0 and nothing carries over.
    data = tmp_path / "memory.npz"
    np.savez(data, X=np.eye(M), y=noisy()[1])
    result = report("train", data, "--model", model, "-C", "10,100", "--no-intercept")
    assert result["training_error"] == 0
    assert all(row["error"] > 0.5 for row in result["cross_validation"])
    assert result["risk_bound"] == 1


@pytest.mark.parametrize("options", ["--learner perceptron", "--tol 1e-12"])
def test_an_unconverged_run_saves_and_warns(rough, model, options):
    arguments = "train", rough, "--model", model, "--max-iter", 1, *options.split()
    result = run(*arguments)
    assert "DID NOT CONVERGE" in result.stdout and "--max-iter" in result.stderr
    assert not linmc.load(model).converged_
    assert report(*arguments)["risk_bound"] is None


def test_the_averaged_perceptron_raises_no_alarm(rough, model):
    options = "--learner", "perceptron", "--average", "--max-iter", 5
    result = run("train", rough, "--model", model, *options)
    assert "converge" not in result.output.lower() and "--reserve" in result.stdout


def test_a_column_that_numbers_the_rows_is_left_out(tmp_path, model):
    X, y = noisy()
    data, order = tmp_path / "sorted.csv", np.argsort(y)
    np.savetxt(data, np.c_[1 : M + 1, X[order], y[order]], "%g", ",")
    for options in ["--tol", 1e-6], ["--reserve", 0.2]:
        arguments = "train", data, "--model", model, *options
        assert "Left out column 1" in run(*arguments).stderr
        bound = report("verify", data, "--model", model)["risk_bound"]
        assert bound == report(*arguments, "--ignore", 1)["risk_bound"] > 0.2
        assert report(*arguments, "--independent")["features"] == N + 1


def test_copies_count_once(tmp_path, model):
    data = write_conll(tmp_path / "tags.conll", *SENTENCES * 3)
    arguments = "train", data, "--model", model, "--learner", "perceptron"
    assert f"of {len(SENTENCES)} distinct sequences" in run(*arguments).stdout
    assert (
        report(*arguments)["risk_bound"] > 1.5 * report(*arguments, "--independent")["risk_bound"]
    )


def test_constraints_hold_or_name_the_label_that_breaks_them(tmp_path, model):
    good = ["in/O new/B-LOC york/I-LOC", "to/O rome/B-LOC", "new/O shoes/O"]
    data = write_conll(tmp_path / "tags.conll", *good)
    arguments = "train", data, "--model", model, "--constraints", "bio", "--learner", "perceptron"
    run(*arguments, "--shuffle", 1)
    assert (
        linmc.load(model).record.options.constraints == "bio"
        and report("verify", *arguments[1:4])["verified"]
    )
    assert "I-LOC" not in run("predict", write_conll(data, "york/O"), "--model", model).stdout
    write_conll(data, *good, "to/O york/I-LOC")
    assert "position 1 (from 0; it starts on line 11), 'I-LOC' follows 'O'" in refusal(*arguments)


def test_lost_precision_names_the_column_and_gives_no_bound(tmp_path, model):
    X, y = separable()
    X[:, 3] = 1.7e18 + 1e16 * X[:, 3]
    arguments = "train", write_csv(tmp_path / "times.csv", X, y), "--model", model
    assert "column 'd' has values up to 1.7e+18" in refusal(*arguments, "--hard")
    assert not model.exists()
    result = run(*arguments)
    assert "precision is lost: column 'd'" in result.stderr and "--scale" in result.stderr
    assert "There is no bound" in result.stdout and "never predicts" not in result.stderr
    assert report(*arguments, "--hard", "--scale")["training_error"] == 0


def test_a_witness_is_given_in_lines_and_leaves_the_old_model(tmp_path, model):
    data = tmp_path / "line.svm"
    data.write_text("# equal rows\n0 1:-5\n\n0 1:2\n1 1:2\n")
    model.write_bytes(OLD)
    assert "line.svm: lines 4, 5" in run("train", data, "--model", model, "--hard", status=1).stdout
    result = report("train", data, "--model", model, "--hard", status=1)
    assert result["witness"] == [1, 2] and result["witness_lines"] == [4, 5]
    assert model.read_bytes() == OLD and len(list(tmp_path.iterdir())) == 2


def test_every_format_gives_the_same_model(tmp_path, rough, model):
    X, y = noisy()
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", y)
    expected = report("train", rough, "--model", model)["objective"]
    for data in write_svmlight(tmp_path / "rows.svm", X, y), tmp_path / "rows.npz", tmp_path:
        result = report("train", data, "--model", model)
        assert result["objective"] == pytest.approx(expected, rel=1e-3)
        assert report("verify", data, "--model", model)["verified"]


def test_the_options_for_reading_are_remembered_for_the_audit(tmp_path, model):
    X, y = separable()
    rows = (f"r{i}|{y[i]}|" + "|".join(map(str, X[i])).replace(".", ",") for i in range(M))
    data = tmp_path / "table.txt"
    data.write_text("\n".join(rows), encoding="utf-16-le")
    options = "--format csv --label 2 --ignore 1 --delimiter | --decimal , --no-header"
    run("train", data, "--model", model, "--hard", *options.split(), "--encoding", "utf-16-le")
    assert linmc.load(model).score(X, y) == 1
    assert report("verify", data, "--model", model)["verified"]


def test_hashed_features_take_a_column_each(tmp_path, model):
    data = tmp_path / "hashed.svm"
    data.write_text("1 3000000000:1\n2 5:1\n")
    assert report("train", data, "--model", model)["features"] == 2
    assert run("predict", data, "--model", model).stdout == "1\n2\n"


def test_sequences_count_as_wholes(tmp_path, model):
    data = write_conll(tmp_path / "tags.conll", *SENTENCES)
    result = report("train", data, "--model", model, "--transitions", "none")
    assert result["examples"] == len(SENTENCES) and result["classes"] == 5
    assert result["weights"] == 5 * (result["features"] + 1)
    assert "error on new sequences" in run("train", data, "--model", model).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--hard -C 1", "exclude"),
        ("--learner perceptron -C 1", "not the perceptron"),
        ("--learner perceptron --devices 2", "sequential"),
        ("--learner forest", "forest"),
        ("--average", "--learner perceptron"),
        ("-C 0", "positive"),
        ("-C one", "-C takes a number"),
        ("-C 1,inf", "finite"),
        ("--tol 0", "tol"),
        ("--delta 1", "between 0 and 1"),
        ("--delta nan", "between 0 and 1"),
        ("--processes 2", "go together"),
        ("--coordinator 127.0.0.1:1 --processes 2 --process-id 2", "less than"),
        ("--coordinator 127.0.0.1 --processes 2 --process-id 0", "HOST:PORT"),
        ("--transitions counts", "for sequences"),
        ("--constraints bio", "for sequences"),
        ("--hard --agnostic", "exclude"),
        ("--learner perceptron --agnostic", "min-norm"),
        ("--learner perceptron --class-weight balanced", "not the perceptron"),
        ("--backend torch", "torch"),
        ("--reserve 0 --rounds 2", "need a reserve"),
        ("--reserve 20", "between 0 and 1"),
        ("--reserve -0.2", "between 0 and 1"),
        ("--reserve nan", "between 0 and 1"),
        ("--reserve 0.001", "sets aside 0"),
        ("--reserve 0.99", "leaves 1 to train on"),
        ("--reserve 0.2 --max-error 2", "between 0 and 1"),
        ("--reserve 0.2 --max-error 0.1 --rounds 1", "exclude"),
        ("--reserve 0.2 --rounds 1 --checkpoint c", "exclude"),
        ("--label e", "'e'"),
    ],
)
def test_bad_usage_is_named(clean, model, options, cause):
    assert cause in refusal("train", clean, "--model", model, *options.split())
    assert not model.exists()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.svm", "", "empty"),
        ("a.svm", "1 1:1\n+1 1:2\n1.0 2:1\n", "one class"),
        ("a.svm", "0.137 1:1\n0.25 1:2\n", "regression"),
        ("a.svm", "1,3 2:1\n", "multilabel"),
        ("a.svm", "1 1:1\n2 1:1 1:2\n", "a.svm, line 2"),
        ("a.csv", "a,b,y\n1,2,0\n3,inf,1\n", "a.csv, line 3, column"),
        ("a.csv", "a,b,y\n1,2,0\n3,1\n", "a.csv, line 3"),
    ],
)
def test_bad_files_are_named_and_leave_the_old_model(tmp_path, model, name, text, cause):
    (tmp_path / name).write_text(text)
    model.write_bytes(OLD)
    assert cause in refusal("train", tmp_path / name, "--model", model)
    assert model.read_bytes() == OLD


@pytest.mark.parametrize(
    "content",
    [b"a,y\n1,0\n", b"old", b"my notes, which are long", save({"w": np.ones(2)})],
    ids=["table", "short", "notes", "another program's"],
)
def test_a_file_that_is_no_model_is_not_overwritten(clean, model, content):
    model.write_bytes(content)
    assert "would be overwritten" in refusal("train", clean, "--model", model)
    assert model.read_bytes() == content


@pytest.mark.parametrize(
    "content",
    [OLD, b"", OLD[:6], OLD[:40], OLD[:-1], b"\xff" * 8 + OLD[8:]],
    ids=["whole", "empty", "stump", "half a header", "truncated", "damaged length"],
)
def test_a_model_is_overwritten_even_if_damaged(clean, model, content):
    model.write_bytes(content)
    run("train", clean, "--model", model, "-C", 2)
    assert linmc.load(model).C_ == 2


def test_what_cannot_be_written_is_found_before_training(clean, tmp_path, model, monkeypatch):
    monkeypatch.delattr("linmc._learners.soft_margin.fit_min_norm")
    assert "gone/m: No such file" in refusal("train", clean, "--model", tmp_path / "gone" / "m")
    assert "Is a directory" in refusal("train", clean, "--model", tmp_path)
    assert "Is a directory" in refusal("train", clean, "--model", model, "--checkpoint", tmp_path)
    assert "different files" in refusal("train", clean, "--model", clean)
    assert "gone.csv: No such file" in refusal("train", tmp_path / "gone.csv", "--model", model)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    assert "the disk has" in refusal("train", clean, "--model", model)


def test_too_little_memory_is_a_message(tmp_path, model, monkeypatch):
    data = write_csv(tmp_path / "rows.csv", *noisy())
    monkeypatch.setattr(
        "linmc._learners.soft_margin.fit_min_norm", lambda *_, **__: np.empty(2**58)
    )
    assert "Out of memory" in refusal("train", data, "--model", model)
    monkeypatch.setattr("linmc._training.pipeline.memory", lambda: 100)
    assert "3 classes and 4 features make 15 weights" in refusal("train", data, "--model", model)


@pytest.mark.parametrize("options", [[], ["--checkpoint", "saved"]], ids=["model", "checkpoint"])
def test_sigterm_while_saving_leaves_no_temporary_file(
    tmp_path, clean, model, monkeypatch, options
):
    def terminate(_):
        for _ in range(1 + bool(options)):  # with a checkpoint, the first lets the saving end
            signal.raise_signal(signal.SIGTERM)

    model.write_bytes(OLD)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", terminate)
    run("train", clean, "--model", model, *options, status=128 + signal.SIGTERM)
    assert set(tmp_path.iterdir()) == {clean, model} and model.read_bytes() == OLD
