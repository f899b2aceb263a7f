import gzip
import json

import pytest
from typer.testing import CliRunner

from linmc._cli import app

HEXAGON = "1,2\n3,2\n3,4\n5,4\n5,6\n1,6\n"
KEYS = "natarajan", "ds", "graph", "density", "max_out_degree"


@pytest.fixture
def run(tmp_path):
    def run(content, *options):
        path = tmp_path / "[red]class.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return CliRunner().invoke(app, ["dimensions", str(path), *options])

    return run


def values(result):
    assert result.exit_code == 0, result.output
    return [json.loads(result.stdout)[key] for key in KEYS]


@pytest.mark.parametrize(
    "content",
    [
        HEXAGON,
        HEXAGON.replace(",", ";").replace("\n", "\r\n"),
        HEXAGON.replace(",", "\t").encode("utf-16"),
        HEXAGON.replace(",", " "),
        "\ufeff" + HEXAGON.replace("\n", "\n\n").replace(",", " , "),
        "".join(f",{line},,\n" for line in HEXAGON.split()),
        gzip.compress(HEXAGON.encode(), mtime=0),
        HEXAGON.replace("1,6", "1.0,+6"),
        HEXAGON.replace("1", '"grey, soil"').replace("2", "NA").replace("3", "名詞"),
    ],
)
def test_a_table_is_the_same_class_however_it_is_written(run, content):
    result = run(content, "--json")
    assert values(result) == [1, 2, 2, 2, 1]
    assert not result.stderr


def test_witnesses_count_the_rows_of_the_file_when_some_are_merged(run):
    content = "z,z,z\nz,z,z\n\n" + "".join(f"q,{row}\n" for row in ("a,a", "b,a", "a,b", "b,b"))
    result = run(content, "--json")
    assert "5 of the 6 are distinct" in result.stderr
    summary = json.loads(result.stdout)
    assert summary["shattered"]["natarajan"] == [1, 2]
    assert summary["witness"]["natarajan"] == summary["witness"]["density"] == [2, 3, 4, 5]
    report = [line.split() for line in run(content).stdout.replace(",", "").splitlines()]
    assert ["Natarajan", "dimension", "2", "2", "3", "4", "5", "6", "7"] in report


def test_a_partial_answer_is_labelled_as_a_bound(run):
    content = "0,0\n0,1\n0,2\n1,2\n2,2\n3,0\n"
    exact, partial = run(content, "--json"), run(content, "--json", "--time-limit", "0")
    assert values(partial)[:3] == [None] * 3
    for key, (low, high) in json.loads(partial.stdout)["bounds"].items():
        assert low <= json.loads(exact.stdout)[key] <= high
    report = run(content, "--time-limit", "0").stdout
    assert "between 0 and 2" in report
    assert "--time-limit" in report


def test_a_header_is_pointed_out_and_can_be_skipped(run):
    assert "Line 1 looks like a header" in run("left,right\n" + HEXAGON).stderr
    result = run("Six rows\nleft,right\n" + HEXAGON, "--skip", "2", "--json")
    assert json.loads(result.stdout)["rows"] == 6
    assert not result.stderr


def test_labels_that_only_look_alike_are_pointed_out(run):
    result = run("grey soil,a\ngrey\N{NO-BREAK SPACE}soil,a\n", "--json")
    assert json.loads(result.stdout)["labels"] == 3
    assert "look alike" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2\n\n3,2\n3,4,5\n", "[red]class.csv, line 4: this row has 3 labels, and others have 2"),
        ("1,2\n3,2\n3\n", "line 3: this row has 1 label,"),
        ("Six rows\nin a ring\n" + HEXAGON, "--skip 2"),
        ("1,2,3\n1,,3\n", "line 2, column 2: the cell is empty"),
        (",0,1\n0,a,b\n1,b,b\n", "no header or index"),
        ("\n\n", "empty"),
        pytest.param("0," * 300 + "0\n" + "1," * 300 + "1\n", "256 points", id="too wide"),
    ],
)
def test_bad_tables_are_refused_with_the_reason(run, content, message):
    result = run(content, "--json")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not result.stdout
