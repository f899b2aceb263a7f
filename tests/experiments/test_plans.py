"""Each experiment, cut down to a size or two of each panel."""

import math
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from linmc import MinNorm, _experiments
from linmc._experiments import compression_size, report
from linmc._experiments.plans import Settings, by_series
from linmc.maps import Multivector


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run and report the panels named, at the sizes given, and return their series."""
    monkeypatch.delenv("LINMC_DATA", raising=False)

    def run(name, **sizes):
        settings = Settings(quick=True)
        plan = _experiments.plan(name, settings)
        panels = [replace(p, sizes=sizes.get(p.name, p.sizes)) for p in plan.panels]
        plan = replace(plan, panels=panels)
        results = plan.run()
        summary = report.summarise(name, settings, plan, results)
        paths = [tmp_path / file for file in ("rows.csv", "rows.json", "plot.png")]
        report.write(summary, plan, results, paths)
        assert imread(paths[-1]).std() > 0.05
        series = {panel: by_series(points) for panel, points in results.items()}
        return series, summary["conclusion"]

    return run


def check_gap(series, good, conclusion):
    bad, exact = series["bad-erm"], series["theory-bad-erm"]
    assert bad[-1].low > max(point.high for point in series[good])
    assert all(point.y == pytest.approx(22, abs=4) for point in series[good])
    assert all(p.y == pytest.approx(q.y, rel=0.15) for p, q in zip(bad, exact, strict=True))
    assert f"went from {bad[0].y} to {bad[-1].y} examples" in conclusion


def test_collins(run):
    panels, conclusion = run("collins", main=[6], margin=[2], baselines=[6])
    check_gap(panels["main"], "perceptron", conclusion)
    assert "65 labels" in conclusion
    assert panels["margin"]["perceptron"][0].x == 10
    assert {"feasibility", "hinge", "logistic"} < set(panels["baselines"])


def test_erm_gap(run):
    panels, conclusion = run("erm-gap", main=[6], dimension=[2], baselines=[6])
    check_gap(panels["main"], "min-norm", conclusion)
    assert panels["dimension"]["min-norm"][0].x == 6


def test_structured_gap(run):
    panels, conclusion = run("structured-gap", main=[63], averaged=[63])
    check_gap(panels["main"], "min-norm", conclusion)
    check_gap(panels["averaged"], "perceptron", conclusion)


def test_compression_size(run):
    sizes = {"main": [16], "words": [16], "examples": [512], "margin": [32, 1], "labels": [2]}
    panels, conclusion = run("compression-size", **sizes)
    for name in sizes:
        pairs = zip(panels[name]["min-norm"], panels[name]["theory-d"], strict=True)
        assert all(0 < kept.y <= d.y for kept, d in pairs)
    assert all(0 < point.y <= 4 * point.x for point in panels["margin"]["perceptron"])
    assert panels["digits"]["perceptron"][0][1:3] == (640, 590)
    most = max(panels["main"]["min-norm"][0].y / 16, panels["words"]["min-norm"][0].y / 16)
    assert f"at most {most:.2f} d" in conclusion


def test_compression_samples_are_large_enough_to_show_d_log_d(monkeypatch):
    drawn = []
    monkeypatch.setattr(compression_size, "draw", lambda psi, _, m, __: drawn.append((psi.dim, m)))
    monkeypatch.setattr(compression_size, "_against_dimension", lambda problem: [])
    plan = _experiments.plan("compression-size", Settings())
    replace(plan, panels=plan.panels[:2]).run()
    assert [d for d, _ in drawn] == 2 * [16, 32, 64, 128, 256, 512, 1024, 2048]
    assert all(m >= 2 * d * math.log(d) for d, m in drawn[:8])
    assert all(m >= 2 * d for d, m in drawn[8:])


def test_a_decompression_that_errs_stops_the_experiment(monkeypatch):
    monkeypatch.setattr(MinNorm, "decompress", lambda self, psi, X, y: np.ones(psi.dim))
    with pytest.raises(ValueError, match="decompressed weights make errors"):
        compression_size.compress(Multivector(2, 2), np.eye(2), np.arange(2))


def test_public_data_sets_join_as_points(data_dir):
    [dna] = [p for p in _experiments.plan("compression-size", Settings()).panels if p.name == "dna"]
    kept = {point.series: point.y for point in dna.measure(*dna.sizes)}
    assert kept["perceptron"] == 609 and kept["min-norm"] <= 312


@pytest.mark.parametrize("name", ["collins", "erm-gap"])
def test_the_runs_reach_many_labels(name):
    for quick, n in (True, 10), (False, 16):
        assert max(_experiments.plan(name, Settings(quick=quick)).panels[0].sizes) >= n
