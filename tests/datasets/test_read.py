import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from linmc._base import limits as _limits
from linmc.datasets import _content, read
from linmc.datasets._tables import delimited
from tests.encoders import fit_transform


def npz():
    file = io.BytesIO()
    np.savez(file, X=np.eye(2), y=["a", "b"])
    return file.getvalue()


SAMPLES = {
    "svmlight": b"a 1:0.5 3:2 # note\nb qid:1 2:-1e3\n",
    "csv": b'Title\nu,v,label\n1.5,2,a\n3,"4",b\n',
    "tsv": b"a\t1,5\t2\nb\t3\t4\n",
    "jsonl": b'{"u": {"v": 1}, "w": [1, 2], "y": "a"}\n{"w": [3, 4], "c": "x", "y": "b"}\n',
    "npz": npz(),
    "taskar": b"1\ta\t2\t1\t1\t0\t1\t0\t\n2\tb\t-1\t1\t2\t0\t0\t1\t\n",
    "conllu": b"# id\n1\tx\t_\ta\t_\t_\t0\troot\t_\t_\n\n1\ty\t_\tb\t_\t_\t0\troot\t_\t_\n",
    "conll": b"x a\n\ny b\n",
    "crfsuite": b"a\tw=x\tn\\:1:0.5\n\nb\tw=y\t__EOS__\n",
    "fasttext": b"__label__a good film\n__label__b bad plot\n",
    "arff": b"% x\n@relation r\n@attribute 'u v' real\n@attribute c {p,'q r'}\n"
    b"@attribute class {a,b}\n@data\n?,'q r',a\n{0 2.5,2 b}\n",
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r\f \"#+,-.019:;_ae{}'%?=\\\xa0\xff"),
    *b"nan qid: 1e999 label __label__ 2024-01-31 \xff\xfe \x1f\x8b".split(),
    *(b"9" * 30, "é\u2028".encode()),
]
OPTIONS = [
    *({name: column} for name in ("label", "text", "ignore") for column in (1, 2)),
    *({"header": True}, {"header": False}, {"decimal": ","}, {"encoding": "utf-16"}),
]


def rows(data):
    X = data.X if data.schema.sequential else [data.X]
    if data.schema.needs_encoder:
        X = [fit_transform(data.X, data.schema)[1]]
    return sparse.vstack([sparse.csr_matrix(x) for x in X]).toarray()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("format", SAMPLES)
def test_format_and_packing_are_told_from_the_content(load, format, pack):
    data = load(pack(SAMPLES[format]))
    assert np.hstack(data.y).tolist() == ["a", "b"]
    assert np.array_equal(rows(data), rows(load(SAMPLES[format], format=format)))


@pytest.mark.parametrize("format", sorted(set(SAMPLES) - {"npz"}))
def test_every_text_format_takes_windows_files(load, format):
    windows = SAMPLES[format].decode().replace("\n", "\r\n").rstrip().encode("utf-16")
    assert load(windows).schema == load(SAMPLES[format]).schema


@pytest.mark.parametrize(
    ("end", "label"),
    [(b"b\n", "b"), (b"b", "b"), (b"b\r\n", "b"), ("é\n".encode(), "é")],
)
def test_the_end_of_a_long_file_decides_how_it_is_decoded(load, end, label):
    data = load(b"1.00000,a\n" * 30_000 + b"2,%b" % end)
    assert (len(data.y), data.X[-1, 0], data.y[-1]) == (30_001, 2, label)


@pytest.mark.parametrize("format", SAMPLES)
def test_a_mapped_file_reads_the_same(load, monkeypatch, format):
    expected = rows(load(SAMPLES[format]))
    monkeypatch.setattr(_content, "_MAPPED_FROM", 0)
    monkeypatch.setattr(delimited, "_BULK_FROM", 0)
    for content in SAMPLES[format], gzip.compress(SAMPLES[format]):
        assert np.array_equal(rows(load(content)), expected)


def check_data_or_clear_error(path, **options):
    try:
        data = read(path, **options)
    except ValueError as error:
        assert type(error) is ValueError
        assert str(error).startswith(str(path))
        return
    X = rows(data)
    assert np.isfinite(X).all()
    assert len(X) > 0 and (data.schema.needs_encoder or X.shape[1] == data.schema.n_features)
    assert data.y is None or len(np.hstack(data.y)) == len(X)


@pytest.mark.parametrize("format", SAMPLES)
@settings(max_examples=50)
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 600), st.integers(0, 4), st.sampled_from([b"", *PIECES])),
        min_size=1,
        max_size=4,
    ),
    options=st.sampled_from(OPTIONS),
)
def test_a_damaged_file_gives_data_or_a_clear_error(write, load, format, edits, options):
    content = bytearray(SAMPLES[format])
    for at, length, piece in edits:
        at %= len(content) + 1
        content[at : at + length] = piece
    like, path = load(SAMPLES[format]), write(bytes(content))
    check_data_or_clear_error(path)
    check_data_or_clear_error(path, format=format)
    check_data_or_clear_error(path, like=like)
    check_data_or_clear_error(path, format=format, **options)


@settings(max_examples=60)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join))
def test_any_bytes_give_data_or_a_clear_error(write, content):
    for format in None, *SAMPLES:
        check_data_or_clear_error(write(content), format=format)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "empty"),
        (b"\n \n", {}, "empty"),
        (gzip.compress(b"a 1:1\n" * 99, mtime=0)[:-9], {}, "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, "not text"),
        (b"a 1:1\n\x81 1:2\n", {"encoding": "utf-8"}, "line 2: byte 0x81 .* --encoding"),
        (b"u,label\n1,a\0\n2,b\n", {"encoding": "utf-8"}, "line 2: a zero byte"),
        (b"a+2AA- 1:1\n", {"encoding": "utf-7"}, "it is not utf-7"),
        (b'[{"x": [1, 2], "y": 1}]\n', {}, "JSON"),
        (b"a 1:1\n", {"encoding": "runes"}, "--encoding 'runes'"),
        (b"a 1:1\n", {"format": "xls"}, "--format must be one of"),
        (b"a 1:1\n", {"label": 1}, "--label is for tables"),
        (b"a 1:1\n", {"like": 3}, "like must be"),
        (b"1,a\n", {"delimiter": "::"}, "--delimiter must be"),
        (b"1,a\n", {"decimal": ";"}, "--decimal must be"),
    ],
)
def test_refusals(load, content, options, message):
    with pytest.raises(ValueError, match=message):
        load(content, **options)


@pytest.mark.parametrize("labels", ["ÜÖ", "€£", "éè", "кп"])
def test_a_short_file_is_decoded_rightly(load, labels):
    for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32":
        data = load("1,{}\n2,{}\n".format(*labels).encode(encoding))
        assert data.y.tolist() == list(labels)
        assert ("not UTF-8" in data.notes[0]) == ("8" not in encoding)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("cp1251", ["потерянная карта", "перевод денег"]), ("cp1252", ["grün", "weiß und größer"])],
)
def test_an_old_encoding_is_found_and_shown(load, encoding, labels):
    data = load("1,{}\n2,{}\n".format(*labels).encode(encoding))
    assert data.y.tolist() == labels
    assert f"which gives '{labels[0].split()[0]}'" in data.notes[0]


def test_utf_8_is_taken_for_nothing_else(load):
    for first in "BMI", "ID3", "<meta charset=koi8-r>":
        assert load(f"{first},label\n1,é\n2,b\n", "t.csv").y.tolist() == ["é", "b"]


def test_another_encoding_can_be_named(load):
    assert load("кот 1:1\n".encode("koi8-r"), encoding="koi8-r").y.tolist() == ["кот"]


def test_sequences_and_rows_do_not_mix(load):
    with pytest.raises(ValueError, match="holds sentences, and the training data were rows"):
        load(SAMPLES["conllu"], like=load(SAMPLES["csv"]))


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent.csv")


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs a path for a pipe")
def test_reads_a_pipe():
    source, sink = os.pipe()
    os.write(sink, gzip.compress(SAMPLES["csv"]))
    os.close(sink)
    assert read(f"/dev/fd/{source}").X.tolist() == [[1.5, 2], [3, 4]]
    os.close(source)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_LINE", 2**20, "line 2: the line is longer than the limit of 1.0 MiB"),
        ("MAX_UNPACKED", 2**20, "1.2 MiB or more, and the limit is 1.0 MiB"),
        ("EXPANSION_APPLIES_FROM", 0, "500 times the packed size"),
        ("memory", lambda: 2**20, "at least 1.5 MiB of memory, and this machine has 1.0 MiB"),
    ],
)
def test_limits_are_refused_with_their_numbers(load, monkeypatch, limit, value, message):
    content = gzip.compress(b"a 1:1\nb 1:2" + b" " * 2**21)
    assert load(content).y.tolist() == ["a", "b"]
    monkeypatch.setattr(_limits, limit, value)
    with pytest.raises(ValueError, match=message):
        load(content)


def test_five_gigabytes_of_gzip_are_refused_after_a_twentieth(load):
    with pytest.raises(ValueError, match=r"bomb\.gz: .* unpack to 256\.\d MiB"):
        load(gzip.compress(b"a 1:1\n" * 2**20) * 800, "bomb.gz")


def test_ulimit_counts_as_the_memory(load, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("resource"), "getrlimit", lambda _: (2**20, -1))
    with pytest.raises(ValueError, match=r"big\.svm: reading it .* has 1\.0 MiB"):
        load(b"a 1:1\n" * 2**17, "big.svm")


def test_encoding_texts_is_light():
    code = """if True:
        import sys
        from linmc._features import Cells, ColumnPlan, Encoder, Recipe
        from linmc._schema.features import LenientTable
        from linmc._schema.schema import Schema
        schema = Schema(("a",), LenientTable(2, None, 0, (), ("text",)))
        cells = Cells.of(["lost card"], ColumnPlan(schema.features))
        Encoder.of(cells, schema, Recipe(), None).transform(["my card"])
        print(*sys.modules)
    """
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jax", "pandas", "pyarrow", "narwhals", "sklearn", "linmc.datasets"} & set(modules)
