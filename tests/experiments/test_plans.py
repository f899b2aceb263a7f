"""Each experiment, cut down to a size or two of each panel."""

import math
from dataclasses import replace
from itertools import product
from string import ascii_lowercase

import numpy as np
import pytest
from matplotlib.image import imread

from linmc import MinNorm, Perceptron
from linmc.datasets import make_separable, read
from linmc.experiments import _plans
from linmc.experiments._plans import agnostic, compression_size, ocr, one_inclusion, report
from linmc.experiments._plans.panels import Settings, by_series
from linmc.maps import Multivector
from linmc.theory import FiniteClass, OneInclusionLearner


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run and report the panels named, at the sizes given, and return their series."""
    monkeypatch.delenv("LINMC_DATA", raising=False)

    def run(name, **sizes):
        settings = Settings(quick=True)
        plan = _plans.plan_of(name, settings)
        panels = [replace(p, sizes=sizes.get(p.name, p.sizes)) for p in plan.panels]
        plan = replace(plan, panels=panels)
        results = plan.run()
        summary = report.summarise(name, settings, plan, results)
        paths = [tmp_path / file for file in report.file_names(name, plan)]
        report.write(summary, plan, results, paths)
        assert imread(paths[2]).std() > 0.05
        series = {panel: by_series(points) for panel, points in results.items()}
        return series, summary["conclusion"]

    return run


def check_gap(series, good):
    assert series["bad-erm"][-1].y > max(point.high for point in series[good])
    assert all(point.high >= 22 for point in series[good])
    for name in "bad-erm", "random-erm", "good-erm":
        pairs = zip(series[name], series["theory-" + name], strict=True)
        assert all(point.low <= exact.y <= point.high for point, exact in pairs)


def test_collins(run):
    panels, conclusion = run("collins", main=[2, 4], compact=[4], margin=[2], baselines=[2])
    check_gap(panels["main"], "perceptron")
    check_gap(panels["compact"], "perceptron")
    assert conclusion.startswith("From 5 to 17 labels at R = 5, the random ERM's need went")
    assert "the bad ERM's need went from 22 to 33 examples" in conclusion
    assert panels["margin"]["perceptron"][0].x == 10
    assert {"feasibility", "hinge", "logistic"} < set(panels["baselines"])


def test_erm_gap(run):
    panels, _ = run("erm-gap", main=[4], dimension=[2], baselines=[2])
    check_gap(panels["main"], "min-norm")
    assert panels["dimension"]["min-norm"][0].x == 6


def test_structured_gap(run):
    panels, _ = run("structured-gap", main=[15], averaged=[7])
    check_gap(panels["main"], "min-norm")
    check_gap(panels["averaged"], "perceptron")


def test_compression_size(run, monkeypatch):
    few = make_separable(89, 4, 4, random_state=0)  # one shape for all, so that JAX compiles less
    monkeypatch.setattr(compression_size, "_FIXED_DIMENSION", 16)
    monkeypatch.setattr(compression_size, "_FIXED_SAMPLE", 89)
    monkeypatch.setattr(compression_size, "_digits", lambda: few)
    sizes = {"main": [16], "words": [16], "examples": [89], "margin": [32, 1], "labels": [2]}
    panels, conclusion = run("compression-size", **sizes)
    for name in sizes:
        pairs = zip(panels[name]["min-norm"], panels[name]["theory-d"], strict=True)
        assert all(0 < kept.low <= kept.y <= kept.high <= d.y for kept, d in pairs)
        assert any(point.low < point.high for line in panels[name].values() for point in line)
    assert all(0 < point.high <= 4 * point.x for point in panels["margin"]["perceptron"])
    kept = Perceptron().compress(Multivector(4, 4), *few).kept
    assert panels["digits"]["perceptron"][0][1:3] == (16, len(kept))
    most = max(panels[name]["min-norm"][0].high / 16 for name in ("main", "words"))
    assert f"at most {most:.2f} d" in conclusion


@pytest.mark.parametrize(("quick", "n_sizes"), [(True, 3), (False, 6)])
def test_compression_samples_are_large_enough_to_show_d_log_d(monkeypatch, quick, n_sizes):
    drawn = []
    monkeypatch.setattr(compression_size, "draw", lambda psi, _, m, __: drawn.append((psi.dim, m)))
    monkeypatch.setattr(compression_size, "_against_dimension", lambda problem: [])
    plan = _plans.plan_of("compression-size", Settings(quick=quick))
    for panel in plan.panels[:2]:
        drawn.clear()
        replace(plan, panels=[panel]).run()
        assert len(set(drawn)) >= n_sizes and len(drawn) >= 3 * len(set(drawn))
        assert all(m >= d * math.log(d) for d, m in drawn)


def test_agnostic(run):
    panels, conclusion = run("agnostic", main=[2048])
    [soft], [kept] = panels["kept"]["soft-margin"], panels["kept"]["agnostic"]
    assert kept.high <= 60 < 1000 < soft.low
    [bound], [error] = panels["bound"]["agnostic"], panels["bound"]["agnostic-error"]
    assert (
        0.1
        < error.low
        <= error.high
        < bound.low
        <= bound.high
        < panels["bound"]["soft-margin"][0].low
    )
    assert f"kept {kept.y} (d = 60)" in conclusion


def test_the_excess_error_is_what_noisy_labels_show():
    rng = np.random.default_rng(0)
    clean = rng.integers(5, size=400_000)
    guess, noisy = agnostic.with_noise(clean, 0.3, rng), agnostic.with_noise(clean, 0.25, rng)
    assert np.mean(guess != noisy) == pytest.approx(
        0.25 + agnostic.excess_error(0.3, 0.25), abs=0.003
    )


def test_ocr(run, tmp_path):
    panels, conclusion = run("ocr", main=[8], **{"main-0.1": [8]})
    for name in "min-norm", "perceptron", "agnostic", "letter-by-letter":
        [words], [letters], [kept], [bound] = (
            panels[p][name] for p in ("main", "letters", "kept", "bound")
        )
        assert words.y / ocr.LENGTH <= letters.y < words.y <= words.high <= bound.y
        assert words.low < words.y and kept.y <= 8
    assert f"misread {panels['main']['min-norm'][0].y:.1%}" in conclusion
    assert imread(tmp_path / "ocr-words.png").std() > 0.05
    settings = Settings(quick=True)
    X, y = ocr.Level(settings, 0.02, _plans.plan_of("ocr", settings).panels[0].sizes, "").words()
    data = read(tmp_path / "ocr-words.data.gz")
    assert np.array_equal(list(data.X), X) and np.array_equal(
        data.y, np.array(list(ascii_lowercase))[y]
    )


def test_one_inclusion(run):
    panels, conclusion = run(
        "one-inclusion", main=[1, 8], halves=[8], linear=[8], natarajan=[2], circle=[4]
    )
    for name in "main", "halves", "linear":
        pairs = zip(
            panels[name]["one-inclusion"], panels[name]["theory-one-inclusion"], strict=True
        )
        assert all(0 < error.y <= guarantee.y for error, guarantee in pairs)
    assert panels["main"]["bad-erm"][-1].y > panels["main"]["theory-one-inclusion"][-1].y
    assert panels["natarajan"]["natarajan"][0].y == 2
    assert panels["circle"]["natarajan"][0].y <= 3 < panels["circle"]["graph"][0].y
    assert "the Natarajan dimension was at most 1.00 d" in conclusion


def test_the_one_inclusion_learners_error_by_listing_every_sample():
    hypotheses = FiniteClass(["aab", "aac", "abb", "cbb", "cbc", "ccc"])
    learner, masses = OneInclusionLearner(hypotheses), one_inclusion.distributions(3)
    errors = np.zeros((len(hypotheses), len(masses)))
    for (t, row), sample in product(
        enumerate(hypotheses.table), map(list, product(range(3), repeat=2))
    ):
        wrong = learner.fit(sample, row[sample]).predict(range(3)) != row
        errors[t] += masses[:, sample].prod(axis=1) * (masses @ wrong)
    found = by_series(one_inclusion.Errors(hypotheses).measure(2))
    assert found["one-inclusion"][0].y == pytest.approx(errors.max())


def test_a_decompression_that_errs_stops_the_experiment(monkeypatch):
    monkeypatch.setattr(MinNorm, "decompress", lambda self, psi, X, y: np.ones(psi.dim))
    with pytest.raises(ValueError, match="decompressed weights make errors"):
        compression_size.compress(Multivector(2, 2), np.eye(2), np.arange(2))


def test_public_data_sets_join_as_points(data_dir):
    shapes = {name: load()[0].shape for name, load in compression_size._real_sets().items()}
    assert shapes == {"digits": (1797, 64), "dna": (2000, 180)}


@pytest.mark.parametrize(
    ("name", "reach"),
    [
        ("collins", (10, 16)),
        ("erm-gap", (10, 16)),
        ("compression-size", (64, 4096)),
        ("ocr", (256, 4096)),
    ],
)
def test_the_runs_reach_far_enough_to_show_a_curve(name, reach):
    for quick, n in zip((True, False), reach, strict=True):
        sizes = _plans.plan_of(name, Settings(quick=quick)).panels[0].sizes
        assert len(sizes) >= 3 and max(sizes) >= n
