"""The manual's examples run as they are written, and its reference pages match the code."""

import ast
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import networkx as nx
import numpy as np
import pytest
import typer
from nbclient import NotebookClient
from typer.testing import CliRunner

import linmc
from linmc._cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_PAGES = [ROOT / "data/README.md", ROOT / "CHANGELOG.md"]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```$", re.M | re.S)
# These run in this process, which spares their imports. Virtual devices need a new one.
PLAIN_COMMAND = re.compile(r"^linmc (?!.*--devices)([^|<>$\\\n]*)$", re.M)


def text(name):
    return (ROOT / name).read_text("utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A user's folder, with the sample data and this environment's commands."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


def run_shell(script):
    for at, part in enumerate(PLAIN_COMMAND.split(script)):
        if at % 2:
            result = CliRunner().invoke(app, shlex.split(part, comments=True))
            assert result.exit_code == 0, (part, result.output, result.exception)
        elif part.strip():
            subprocess.run(["bash", "-ec", part], check=True)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(text(p))], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run(page, folder, capsys):
    names = {"__name__": "__main__"}
    for language, code in EXAMPLE.findall(text(page)):
        if language == "sh":
            run_shell(code)
            continue
        exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out
        if promised := re.search(r"^print\(.*\n((?:# .*\n)+)\Z", code, re.M):
            # A fit that stops elsewhere within its tolerance may move an error or two.
            found, stated = (
                [float(share) for share in re.findall(r"([\d.]+)%", line)]
                for line in (printed, promised[1])
            )
            assert found[: len(stated)] == pytest.approx(stated, abs=0.7)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", EXAMPLE.sub("", text(page)), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, *OTHER_PAGES], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", EXAMPLE.sub("", text(page))):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)


def test_the_interface_lists_every_public_name():
    page = text("docs/interface.md")
    assert set(re.findall(r"`linmc\.([A-Za-z]\w*)", page)) == set(linmc.__all__)
    for name in linmc.__all__:
        if inspect.ismodule(module := getattr(linmc, name)):
            row = re.search(rf"`linmc\.{name}`: ([^|]*)", page)[1]
            assert set(re.findall(r"`(\w\w+)`", row)) == set(module.__all__)


@pytest.mark.parametrize("name", [name for name in linmc.__all__ if name.endswith("Classifier")])
def test_the_interface_gives_the_arguments_of_an_estimator(name):
    row = re.search(rf"`linmc\.{name}` \| ([^|]*)", text("docs/interface.md"))[1]
    listed = {key: ast.literal_eval(value) for key, value in re.findall(r"`(\w+)=([^`]*)`", row)}
    parameters = inspect.signature(getattr(linmc, name)).parameters.values()
    assert listed == {p.name: p.default for p in parameters if p.default is not p.empty}


def test_the_manual_has_every_option_and_no_other():
    group, options = typer.main.get_command(app), {"--help", "--version"}
    for name in group.list_commands(None):
        assert f"`linmc {name}" in text("docs/commands.md")
        for parameter in group.get_command(None, name).params:
            options.update(o for o in parameter.opts + parameter.secondary_opts if o[:2] == "--")
    pages = "".join(
        text(f"docs/{name}.md") for name in ("commands", "formats", "experiments", "theory")
    )
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", pages)) == options


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_is_stored_with_outputs_and_runs(path, folder, monkeypatch):
    monkeypatch.setenv("LINMC_QUICK", "1")
    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()


def test_the_notebook_s_parser_finds_the_trees_that_networkx_finds():
    cells = nbformat.read(ROOT / "notebooks/certified_parser.ipynb", as_version=4).cells
    names = {"np": np, "StructuredMap": linmc.maps.StructuredMap}
    exec(next(cell.source for cell in cells if "def best_tree" in cell.source), names)
    random = np.random.default_rng(0)
    for n in [*range(2, 12)] * 6:
        score = random.normal(size=(n, n))
        score += 3 * random.random() * score.T  # which makes cycles
        score[0] = -np.inf
        graph = nx.DiGraph()
        graph.add_weighted_edges_from(
            (h, i, score[i, h]) for i, h in np.ndindex(n, n) if i != h and i
        )
        arcs = nx.maximum_spanning_arborescence(graph).edges
        assert set(arcs) == set(zip(names["best_tree"](score)[1:], range(1, n), strict=True))
