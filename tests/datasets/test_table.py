import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linmc.datasets._tables import delimited
from linmc.datasets._tables.cells import read_cells

X = [[5.1, -3.5, 1200.0], [4.0, 0.125, 7.0], [6.25, 2.0, 1e-7], [0.0, 1.0, 2.0]]
Y = ["grey soil", "é", "NA", 'a,"b";c']


def arrays(data):
    return data.X.tolist(), None if data.y is None else data.y.tolist()


@settings(max_examples=150)
@given(
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\r\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    space=st.sampled_from(["", " "]),
    title=st.sampled_from([[], [["Soils, 2024"]], [["Soils", "", "", ""], [], ["by me"]]]),
    header=st.sampled_from([None, "plain", "index"]),
    label_first=st.booleans(),
    trailing=st.sampled_from([[], [""]]),
    blank=st.sampled_from([[], [[]], [["", "", "", ""]]]),
)
def test_a_table_reads_the_same_however_it_was_saved(
    load,
    delimiter,
    decimal,
    encoding,
    end,
    quoting,
    space,
    title,
    header,
    label_first,
    trailing,
    blank,
):
    rows = [[*(repr(v).replace(".", decimal) for v in x), y] for x, y in zip(X, Y, strict=True)]
    rows = [["a", "b", "c", "soil"]] * bool(header) + rows
    if label_first:
        rows = [[row[-1], *row[:-1]] for row in rows]
    if header == "index":
        rows = [[str(at - 1) if at else "", *row] for at, row in enumerate(rows)]
    rows = [[space + cell + space for cell in row] + trailing for row in rows]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=end)
    writer.writerows(title + rows[:2] + blank + rows[2:] + blank)
    assert arrays(load(file.getvalue().encode(encoding))) == (X, Y)


@pytest.fixture
def in_bulk(monkeypatch):
    monkeypatch.setattr(delimited, "_BULK_FROM", 0)
    monkeypatch.delattr(delimited, "grid_of")


@pytest.mark.parametrize("width", [5, 70])
def test_numbers_come_back_to_the_last_bit_in_bulk(load, in_bulk, width):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((300, width)) * 10.0 ** rng.integers(-300, 300, (300, width))
    frame = pd.DataFrame(values).assign(outcome=rng.choice(["01", "1", "1.0", "NA"], 300))
    for index in False, True:
        data = load(frame.to_csv(index=index), label="outcome")
        assert arrays(data) == (values.tolist(), frame["outcome"].tolist())
        assert data.lines.tolist() == list(range(2, 302))


@settings(max_examples=40)
@given(
    st.sampled_from(".,"),
    st.sampled_from(["1", "NA"]),
    st.lists(st.sampled_from([*'019+-.,e ;"\n\tx', "True", "NA", "inf", "\xa0"]), max_size=7),
)
def test_arrow_reads_nothing_that_the_careful_path_reads_otherwise(load, decimal, first, pieces):
    content = f"u;label;note;v\n{first};a;x;{first}\n" + "1;a;x;2\n" * 40
    rows = ["3;b;x;{}\n", "{};b;x;4\n", "3;{};x;4\n", "3;b{}\n"]

    def outcomes():
        for row in rows:
            try:
                data = load(content + row.format("".join(pieces)), decimal=decimal, ignore="note")
                yield repr(np.asarray(data.X).tolist()), data.y.tolist(), data.lines.tolist()
            except ValueError as error:
                yield str(error)

    careful = list(outcomes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BULK_FROM", 0)
        assert careful == list(outcomes())


@pytest.mark.parametrize(
    ("content", "options", "expected", "note"),
    [
        ("u,Class,v\n1,7,2\n3,8,4\n", {}, [7, 8], "column 2 ('Class') as the label, by its name"),
        ("x,y,label\n1,2,7\n3,4,8\n", {}, [7, 8], "column 3 ('label')"),
        ("1,a,2\n3,b,4\n", {}, ["a", "b"], "the only column of text"),
        ("1,2,y\n3,4,n\n", {}, ["y", "n"], "the only column of text"),
        ("1,2,7\n3,4,8\n", {}, [7, 8], "the last"),
        ("u,w,v\n1,7,2\n3,8,4\n", {"label": "w"}, [7, 8], None),
        ("7,1,2\n8,3,4\n", {"label": 1}, [7, 8], None),
        ("7,1,2\n8,3,4\n", {"label": "1"}, [7, 8], None),
        ("id,u,v,w\nk,1,2,a\nl,3,4,b\n", {"ignore": ["id"]}, ["a", "b"], "column 4"),
        ("May 9:30,1,2,7\nMay 9:31,3,4,8\n", {"ignore": 1}, [7, 8], "the last"),
        ("Unnamed: 0,u,v,w\n0,1,2,7\n1,3,4,8\n", {}, [7, 8], "Left out column 1"),
        (",0,1,2\n0,1,2,7\n1,3,4,8\n", {}, [7, 8], "Left out column 1"),
        ("2019,2020,label\n1,2,a\n3,4,b\n", {}, ["a", "b"], "by its name"),
        ("5,6,9\n1,2,7\n3,4,8\n", {"header": True}, [7, 8], "column 3 ('9')"),
        ("# u,v,label\n1,2,7\n3,4,8\n", {}, [7, 8], "by its name"),
        ("Sales, by town, 2024\n\nu,v,w\n1,2,7\n3,4,8\n", {}, [7, 8], "Skipped 1 line"),
        (",,,\n,u,v,w\n,1,2,7\n,3,4,8\n", {}, [7, 8], "column 4"),
        ("sep=;\nu;v;w\n1;2;7\n3;4;8\n", {}, [7, 8], "column 3"),
        ("  1   2 7\n  3\t4  8 \n", {}, [7, 8], "the last"),
        ("1:2:7\n3:4:8\n", {"delimiter": ":"}, [7, 8], "the last"),
        ("1,0;2,0;7,0\n3,0;4,0;8,0\n", {}, [7, 8], "the last"),
    ],
)
def test_finds_the_label_and_says_which(load, content, options, expected, note):
    data = load(content, **options)
    assert arrays(data) == ([[1, 2], [3, 4]], expected)
    assert not data.notes if "label" in options else note in " ".join(data.notes)


@pytest.mark.parametrize(
    ("first", "second", "options", "expected"),
    [
        ("1,234", "0,5", {}, [1.234, 0.5]),
        ("1,234", "0.5", {}, [1234, 0.5]),
        ("1.234", "0,5", {}, [1234, 0.5]),
        ("1.234,5", "1 000", {}, [1234.5, 1000]),
        ("1,234", "7", {"decimal": "."}, [1234, 7]),
        ("1,234", "7", {"decimal": ","}, [1.234, 7]),
        ("\N{MINUS SIGN}2", "+3", {}, [-2, 3]),
        ("True", "FALSE", {}, [1, 0]),
    ],
)
def test_notations_of_numbers(load, first, second, options, expected):
    data = load(f"u\tw\n{first}\ta\n{second}\tb\n", **options)
    assert data.X.ravel().tolist() == expected


def test_a_decimal_comma_far_down_is_found(load):
    assert load("u;w\n" + "1;a\n" * 5000 + "2,5;b\n").X[-1, 0] == 2.5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("u,v,w\n1,2,a\n-inf,4,b\n", "line 3, column 1 .* finite"),
        ("u,v,w\n1,2,a\n1e999,4,b\n", "line 3, column 1 .* too large"),
        ("u,v,w\n1,2,a\n3,4\n", "line 3, column 3 .* 2 cells, and the header has 3"),
        ("u,v,w\n1,2,a\n3,4,b\n5,6,a\n```\n", "line 5, .* only the cell '```'"),
        ("u,v,w\n1,2,a\n3,4,b,5\n", "line 3, column 4: .* 4 cells"),
        ("u,v,w\n1,2,3,a\n3,4,5,b\n", "line 2, column 4: .* 4 cells"),
        ("1,2\n3,4,0\n5,6,1\n", "line 1, column 3: .* 2 cells"),
        ("u,v,w\n1,2,0\n3,x,1\n5,6,1\n", "line 3, column 2 .* 'x' is not a number"),
        ("u,v,w\n1,2,a\nu,v,w\n3,4,b\n5,6,b\n", "line 3: the header is repeated"),
        ('u,v,w\n1,2,"a\n3,4,b\n', "line 2, column 3: a quote is opened"),
        ("u,label\nred,a\nu,label\nred,b\n", "line 3: the header is repeated"),
        ("u,class,target\n1,2,3\n4,5,6\n", "may each be the label. Choose with --label"),
        ("u\tw\n1,234\ta\n7\tb\n", "line 2, column 1 .* --decimal"),
        ("u;w\n1,5;a\n2.5;b\n", "line 3, column 1 .* --decimal"),
        ("0,1,2,3\n.5,.6,.7,1\n.5,.6,.8,0\n", "line 1: .* --header or --no-header"),
        ("400,500,600,kind\n" + "3,2,1,a\n" * 9, "line 1: .* --header or --no-header"),
        ("1x,a\n2,b\n3,a\n", "line 1: .* --header or --no-header"),
        ("u,w\n1,0.137\n2,0.5\n", "line 2, column 2 .* regression target.* --label"),
        ("u,v,label\n1,2,\n3,4,\n", r"column 3 \('label'\) is empty.* --label"),
        ("u,v,w\n", "empty"),
        (",,\n\n", "empty"),
        ("1\n2\n", "1 column to use.* --delimiter"),
    ],
)
def test_errors_give_the_place_and_the_cure(load, content, message):
    with pytest.raises(ValueError, match=rf"t\.csv.*{message}"):
        load(content, "t.csv")


def test_options_that_name_no_column(load):
    with pytest.raises(ValueError, match=r"--label 'z' is no column.* 'u', 'w'"):
        load("u,w\n1,a\n", label="z")
    with pytest.raises(ValueError, match=r"--ignore 0 is no column.* 1 to 2"):
        load("u,w\n1,a\n", ignore=0)


def test_a_quoted_cell_may_span_lines_of_a_large_table(load, monkeypatch):
    monkeypatch.setattr(delimited, "_BULK_FROM", 0)
    data = load('u,label,note\n1,a,"x\n2,b,y"\n3,c,z\n', ignore="note")
    assert arrays(data) == ([[1], [3]], ["a", "c"])


def test_blank_lines_do_not_stop_arrow(load, in_bulk):
    data = load("u,label,v\n1,red,2\n" + "\n" * 40 + "3,blue,True\n\n5,red,6\n\n")
    assert arrays(data) == ([[1, 2], [3, 1], [5, 6]], ["red", "blue", "red"])
    assert data.lines.tolist() == [2, 43, 45]


def test_line_numbers_count_blank_lines_and_cells_that_span_lines(load):
    data = load('Title\n\nu,note,label\n1,"x\ny",a\n\n2,z,b\n', ignore="note")
    assert data.lines.tolist() == [4, 7]


@pytest.mark.parametrize(
    ("content", "y"),
    [
        ("id,u,v,kind\nk,1,2,b\n", ["b"]),
        ("kind;V;extra;u\nb;2;x;1\n", ["b"]),
        ("v,u\n2,1\n", None),
        ("id,u,v,kind\nk,1,2,\n", None),
        (",u,v,label\n0,1,2,b\n", ["b"]),
        ("k,1,2,b\n", ["b"]),
        ("1,2\n", None),
    ],
)
def test_a_later_table_follows_the_named_columns(load, content, y):
    train = load("id,u,v,kind\nk,5,6,a\nl,7,8,b\n", label="kind", ignore="id")
    assert arrays(load(content, like=train)) == ([[1, 2]], y)


@pytest.mark.parametrize(
    ("content", "y"), [("9,b,1,2\n", ["b"]), ("9,1,2\n", None), ("1,2\n", None)]
)
def test_a_later_table_follows_columns_without_names(load, content, y):
    train = load("1,a,5,6\n2,b,7,8\n", ignore=1)
    assert arrays(load(content, like=train)) == ([[1, 2]], y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("u,kind\n1,a\n", "lacks: 'v'"),
        ("u,v,v\n1,2,3\n", "names repeat"),
        ("1,2,3,4,5\n", "5 columns, and the training data had 2 features"),
        ("1,2,3\n", "--label or --ignore"),
        ("u,v\n1,2\n3,NaN\n", r"line 3, column 2 \('v'\): 'NaN' is not a finite.* --scale"),
        ("u,v\n1,2\n\n3,\n", "line 4, column 2 .* empty"),
    ],
)
def test_a_later_table_that_cannot_be_matched(load, content, message):
    train = load("id,u,v,kind\n1,5,6,a\n2,7,8,b\n", ignore="id")
    with pytest.raises(ValueError, match=message):
        load(content, like=train)


def test_a_header_of_numbers_is_known_again_without_its_label(load):
    train = load("0,1,label\n5,6,a\n7,8,b\n")
    assert arrays(load("0,1\n1,2\n", like=train)) == ([[1, 2]], None)


def test_a_table_follows_svmlight_by_position(load):
    train = load("a 1:1\nb 2:1\n")
    assert arrays(load("b,1,2\n", like=train)) == ([[1, 2]], ["b"])
    assert arrays(load("1,2\n", like=train)) == ([[1, 2]], None)


def test_cells_keep_their_text_and_lines(write):
    path = write('a; "b;c" ;01\n\n;;\nd;e\n')
    assert read_cells(path) == [(1, ["a", "b;c", "01"]), (4, ["d", "e"])]
