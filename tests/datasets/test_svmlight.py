import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from linmc.datasets import read
from linmc.datasets._svmlight import reader
from linmc.datasets._svmlight.block import parse_block
from linmc.datasets._svmlight.compiled import parse_plain_block


def dense(data):
    return data.X.toarray().tolist()


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("block", [100, 2**21])
@pytest.mark.parametrize("compiled_from", [0, 2**25])
def test_agrees_with_scikit_learn_to_the_last_bit(
    load, monkeypatch, zero_based, block, compiled_from
):
    monkeypatch.setattr(reader, "_BLOCK", block)
    monkeypatch.setattr(reader, "_COMPILED_BLOCK", block)
    monkeypatch.setattr(reader, "_COMPILED_FROM", compiled_from)
    rng = np.random.default_rng(0)
    X = sparse.random(60, 30, 0.2, "csr", float, rng)
    X.data = rng.standard_normal(X.nnz) * 10.0 ** rng.integers(-300, 300, X.nnz)
    y, file = rng.integers(-2, 3, 60), io.BytesIO()
    dump_svmlight_file(X, y, file, zero_based=zero_based, comment="a b", query_id=np.arange(60))
    data = load(file.getvalue())
    assert (load_svmlight_file(io.BytesIO(file.getvalue()))[0] != data.X).nnz == 0
    assert data.y.tolist() == y.tolist()
    assert data.lines.tolist() == list(range(5, 65))


@settings(max_examples=300)
@given(st.text("0159+-.eE", min_size=1, max_size=6), st.text("0159+-.eE:", max_size=7))
def test_a_pair_is_read_as_python_reads_its_numbers_or_refused(load, index, value):
    try:
        expected = int(index), float(value)
    except ValueError:
        expected = -1, 0.0
    content = f"a 777:1 {index}:{value}\n"
    if expected[0] < 0 or not np.isfinite(expected[1]):
        with pytest.raises(ValueError, match="line 1, column 3"):
            load(content, format="svmlight")
    elif not index.startswith("-"):
        data = load(content, format="svmlight")
        assert dense(data) == dense(load("a 777:1 {}:{!r}".format(*expected)))
        assert expected[1] in data.X.data


def compiled(content):
    return parse_plain_block(content, slice(0, len(content)))


@pytest.mark.parametrize("format", ["%r", "%.16g", "%.18e", "%g"])
def test_the_compiled_parser_rounds_as_python_does(format):
    rng = np.random.default_rng(0)
    powers = np.r_[
        rng.integers(-220, 0, 9000), rng.integers(25, 220, 9000), rng.integers(-4, 9, 9000)
    ]
    written = [format % x for x in (rng.standard_normal(len(powers)) * 10.0**powers).tolist()]
    block = compiled("".join(f"a 1:{x}\n" for x in written).encode())
    assert block.values.tolist() == list(map(float, written))


@pytest.mark.parametrize("value", [2**53 + 1, "1e23", "1e-320", "1." + "0" * 19 + "1", 2**64 + 5])
def test_the_compiled_parser_leaves_what_it_cannot_be_sure_of(value):
    assert compiled(f"a 1:{value}\n".encode()) is None


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"09+-.eE:#a \t\n\f", " 1:2", " 3:", " qid:1", "é"]), max_size=8))
def test_the_compiled_parser_reads_nothing_that_the_careful_one_reads_otherwise(pieces):
    content = "".join([*pieces, "\n"]).encode()
    if quick := compiled(content):
        careful = parse_block("", content, 1)
        assert all(
            np.array_equal(ours, theirs) for ours, theirs in zip(quick, careful, strict=True)
        )


def test_a_large_file_may_have_odd_blocks_and_faults(load, monkeypatch):
    monkeypatch.setattr(reader, "_COMPILED_BLOCK", 10)
    monkeypatch.setattr(reader, "_COMPILED_FROM", 0)
    content = "a 1:1\n\n" * 30 + f"C# {2**40}:2\n" + "b 1:3\n" * 30
    assert load(content).X.sum(axis=0).tolist() == [[120, 2]]
    with pytest.raises(ValueError, match="line 92, column 2"):
        load(content + "b 1:x\n")


def test_comments_tabs_queries_and_rows_without_features(load):
    data = load("# top\n+1\tqid:7 3:1  1:2 # end\n\n1 2:.5#x\n1.0\n-1 qid:8\n")
    assert dense(data) == [[2, 0, 1], [0, 0.5, 0], [0, 0, 0], [0, 0, 0]]
    assert data.y.tolist() == [1, 1, 1, -1]
    assert data.lines.tolist() == [2, 4, 5, 6]
    assert data.X.has_sorted_indices


def test_a_label_may_hold_a_hash_or_a_colon(load):
    assert load("C# 1:1 # note\nC 1:2\nB:PER 1:3\n").y.tolist() == ["C#", "C", "B:PER"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:1 7:1 2:3", "line 2: index 2 occurs twice"),
        ("1,3 2:1", "line 2, column 1: .* multilabel"),
        ("1 2:1 3:nan", "line 2, column 3: '3:nan'"),
        ("1 2:inf", "line 2, column 2: .* finite"),
        ("1 2:1e999", "line 2, column 2: .* finite"),
        ("1 2:1,5", "line 2, column 2: .* decimal point"),
        ("1 2: 5", "line 2, column 2"),
        ("1 2:1 5", "line 2, column 3: '5' is not index:value"),
        ("1 2:1:3 4", "line 2, column 2"),
        ("1 -2:1", "line 2, column 2: .* index"),
        ("1 2.0:1", "line 2, column 2: .* index"),
        (f"1 {2**64}:1", "line 2, column 2: .* index"),
        ("1\N{NO-BREAK SPACE}2:1", "line 2, column 1: .* plain spaces"),
        ("2:1 3:1", "line 2, column 1: the label is empty"),
    ],
)
def test_a_bad_line_is_named(load, line, message):
    with pytest.raises(ValueError, match=f"data, {message}"):
        load(f"0 1:1\n{line}\n0 1:2\n")


def test_the_numbering_of_training_is_remembered(load):
    train = load("a 0:1 2:3\nb 1:2\n")
    assert dense(load("a 1:5 2:6\n", like=train)) == [[0, 5, 6]]


def test_narrower_and_wider_files_follow_the_training_columns(load):
    train = load("a 1:1 3:3\nb 2:2\n")
    assert dense(load("a 1:5\n", like=train)) == [[5, 0, 0]]
    assert dense(load("1\n", like=train)) == [[0, 0, 0]]
    wide = load("a 0:4 3:5 9:6\n", like=train)
    assert dense(wide) == [[0, 0, 5]]
    assert wide.notes == ("Ignored 2 features that the training data did not have: 0, 9.",)


def test_hashed_features_get_a_column_each(load):
    train = load(f"1 3000000000:1 {2**64 - 1}:3\n2 5:2 {2**64 - 2}:4\n")
    assert dense(train) == [[0, 1, 0, 3], [2, 0, 4, 0]]
    assert dense(load(f"1 6:9 3000000000:7 {2**64 - 1}:8\n", like=train)) == [[0, 7, 0, 8]]


def test_labels_may_be_absent_only_with_like(load):
    train = load("a 1:1\nb 2:1\n")
    test = load("2:5\n qid:1 1:3\n", like=train)
    assert (dense(test), test.y) == ([[0, 5], [3, 0]], None)
    with pytest.raises(ValueError, match="no labels"):
        load("2:5\n1:3\n")


def test_follows_a_table_by_position(load):
    train = load("u,v,label\n1,2,a\n3,4,b\n")
    assert dense(load("a 2:5\n", like=train)) == [[0, 5]]
    assert dense(load("a 0:4 1:5\n", like=train)) == [[4, 5]]


@pytest.mark.parametrize(
    "name",
    [
        "dna/dna.scale.gz",
        "clinc150/clinc150.test.svm.gz",
        "svmlight_format/heart_scale",
        "svmlight_format/svmlight_classification.txt",
    ],
)
def test_public_files_agree_with_scikit_learn(data_dir, name):
    data, (X, y) = read(data_dir / name), load_svmlight_file(data_dir / name)
    assert (data.X != X).nnz == 0
    assert (data.y == y).all()


def test_public_samples_that_scikit_learn_refuses(data_dir):
    folder = data_dir / "svmlight_format"
    assert read(folder / "svmlight_invalid.txt").y.tolist() == ["python", "2.0", "3.0"]
    assert read(folder / "svmlight_invalid_order.txt").X.indices.tolist() == [1, 4, 14]
    with pytest.raises(ValueError, match="multilabel"):
        read(folder / "svmlight_multilabel.txt")


def test_the_first_index_for_a_table_is_never_guessed(load):
    train = load("1,2,3,a\n4,5,6,b\n")
    with pytest.raises(ValueError, match=r"add 0:0 if they count from 0.* or 3:0"):
        load("a 1:7 2:8\n", like=train)
    assert load("a 1:7 2:8 0:0\n", like=train).X.toarray().tolist() == [[0, 7, 8]]
    assert load("a 1:7 2:8 3:0\n", like=train).X.toarray().tolist() == [[7, 8, 0]]
    file = io.BytesIO()
    dump_svmlight_file(np.array([[0, 7, 8]]), [1], file, comment="with a comment it says so")
    assert load(file.getvalue(), like=train).X.toarray().tolist() == [[0, 7, 8]]
