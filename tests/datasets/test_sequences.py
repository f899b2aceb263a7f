from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC

from linmc.datasets import make_words, read
from linmc.datasets._read import read_joined
from linmc.datasets._sequences.lines import Lines, split_columns
from linmc.datasets._text import Text

SAMPLE = Path(__file__).parents[2] / "data" / "words.data"


def letter(number, label, following, pixels=128):
    return "\t".join(map(str, [number, label, following, 1, 1, 0, *[number % 2] * pixels, "\n"]))


def word(number, form, tag):
    return f"{number}\t{form}\t_\t{tag}\t_\t_\t0\troot\t_\t_\n"


def tags(data):
    return [y.tolist() for y in data.y]


def feature_names(data, sentence, token):
    return {data.schema.features.vocabulary[c] for c in data.X[sentence][token].indices}


def test_the_taskar_sample_is_what_its_recipe_makes():
    data, (X, y) = read(SAMPLE), make_words(100, separable=True, random_state=0)
    assert tags(data) == [[ascii_lowercase[i] for i in letters] for letters in y]
    assert all(np.array_equal(ours, made) for ours, made in zip(data.X, X, strict=True))
    assert data.lines[:2].tolist() == [1, 1 + len(y[0])]


def test_taskar_without_letters(load):
    train = load(letter(1, "a", 2) + letter(2, "b", -1) + letter(3, "c", -1))
    assert tags(train) == [["a", "b"], ["c"]]
    test = load(letter(1, "", -1), like=train)
    assert (test.X[0].tolist(), test.y) == ([[1] * 128], None)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (letter(3, "c", 4), "line 3, column 3: sequence 2 goes on with letter 4"),
        (letter(3, "c", -1, pixels=100), "line 3, .* 107 cells, and other rows have 134"),
        (letter(3, "", -1), "line 3, column 2: the label is empty"),
    ],
)
def test_bad_taskar(load, last, message):
    with pytest.raises(ValueError, match=message):
        load(letter(1, "a", 2) + letter(2, "b", -1) + last)


def test_taskar_images_of_another_size_than_in_training(load):
    with pytest.raises(
        ValueError, match="sequence 1 has 64 features, and the training data had 128"
    ):
        load(letter(1, "a", 2, 64) + letter(2, "b", -1, 64), like=read(SAMPLE))


def test_conllu_gives_form_and_upos_without_ranges_and_empty_nodes(load):
    first = word("1-2", "du", "_") + word(1, "de", "ADP") + word(2, "10 000", "NUM")
    data = load(f"# text = du\n{first}{word(2.1, 'x', 'VERB')}\n{word(1, '#', 'SYM')}")
    assert tags(data) == [["ADP", "NUM"], ["SYM"]]
    assert data.lines.tolist() == [3, 7]
    assert "0:word=10 000" in feature_names(data, 0, 1)
    assert load(word(1, "de", "_"), like=data).y is None


def test_conll_columns_take_the_first_and_the_last(load):
    data = load("-DOCSTART- -X- O\n\n# sent_id = 1\nEU NNP B-ORG\n# SYM O\n\n\n# SYM O\n")
    assert tags(data) == [["B-ORG", "O"], ["O"]]
    assert "0:word=#" in feature_names(data, 1, 0)
    test = load("EU\n#\n\n#\n", like=data)
    assert test.y is None
    assert all((a != b).nnz == 0 for a, b in zip(test.X, data.X, strict=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a X\n\nb X\nc X\nd\ne X\nf X\n", "line 5: sequence 2 has 5 tokens and 4 labels"),
        ("a X\nNew York X\nb X\n", "line 2: the line has 3 columns"),
        ("1 a X\n2 b X\n3 c X\n", "numbers the tokens"),
        ("a\nb\n", "no labels"),
        (word(1, "a", "X") + word(3, "b", "X"), "line 2, column 1: .* not 2 or 1"),
        (word(1, "a", "X") + word(2, "b", "X") + "3\tc\n", "line 3: .* CoNLL-U has 10"),
    ],
)
def test_bad_sentences(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content, "s.conll")


def test_the_features_that_stored_models_rely_on(load):
    data = load("A X\nBoeing-747 X\n\nno X\n")
    assert data.schema.features.templates == "window-1"
    assert feature_names(data, 0, 1) == {
        *("-1:word=a", "-1:shape=X", "1:word=", "1:shape="),
        *("0:word=boeing-747", "0:shape=Xx-d", "0:prefix=b", "0:prefix=bo", "0:prefix=boe"),
        *("0:suffix=7", "0:suffix=47", "0:suffix=747", "0:suffix=-747"),
    }
    assert set(data.X[0].data) == {0.25}
    test = load("No X\nway X\n", like=data)
    assert feature_names(test, 0, 0) == {
        *("-1:word=", "-1:shape=", "0:word=no"),
        *("0:prefix=n", "0:prefix=no", "0:suffix=o", "0:suffix=no"),
    }


def test_long_and_short_sentences_are_sound_matrices(load):
    data = load("a X\n\n" + "b Y\n" * 10_000 + "\nc X\n")
    assert [x.shape[0] for x in data.X] == [1, 10_000, 1]
    for x in data.X:
        x.check_format(full_check=True)


def test_public_handwriting(data_dir):
    path = data_dir / "ocr/letter.data.gz"
    data, pixels = read(path), np.loadtxt(path, usecols=range(6, 134), max_rows=2000)
    assert (len(data.X), sum(map(len, data.y)), len(data.schema.classes)) == (6877, 52152, 26)
    assert np.array_equal(np.concatenate(data.X)[:2000], pixels)


def test_token_features_let_a_linear_model_tag_atis(data_dir):
    train = read(data_dir / "ud_english_atis/en_atis-ud-train.conllu.gz")
    test = read(data_dir / "ud_english_atis/en_atis-ud-test.conllu.gz", like=train)
    assert (len(train.X), len(test.X), len(train.schema.classes)) == (4274, 586, 13)
    model = LinearSVC(multi_class="crammer_singer", tol=0.1, random_state=0)
    model.fit(sparse.vstack(train.X), np.concatenate(train.y))
    assert model.score(sparse.vstack(test.X), np.concatenate(test.y)) >= 0.989


@settings(max_examples=150)
@given(st.text("ab# \t\n\f", max_size=14).map(lambda content: content + "\n"))
def test_lines_are_split_in_bulk_as_they_are_one_by_one(content):
    lines = Lines(Text("", content.encode()))
    for row, line in enumerate(content.split("\n")[:-1]):
        cells = [lines.column(np.array([row]), c).spellings[0] for c in range(lines.widths[row])]
        assert cells in (split_columns(line), [line] * line.startswith("#"))


@pytest.mark.parametrize("name", ["s.conll", "s.txt"])
def test_numbered_tokens_need_their_column_named(load, name):
    content = "1 Hi INTJ\n2 ! PUNCT\n\n1 Fly VERB\n2 to ADP\n3 Oslo PROPN\n\n"
    with pytest.raises(ValueError, match=r"numbers the tokens.* --text 2"):
        load(content, name)
    data = load(content, name, text=2)
    assert "0:word=hi" in feature_names(data, 0, 0)
    for later, y in ("1 Hi X\n", [["X"]]), ("1 Hi\n", None), ("Hi\n", None):
        test = load(later, like=data)
        assert "0:word=hi" in feature_names(test, 0, 0) and (test.y and tags(test)) == y


def test_the_tag_may_be_in_any_column(load):
    data = load("EU NNP B-ORG\nsays VBZ O\n", "s.conll", label=2)
    assert tags(data) == tags(load("EU NNP O\nsays VBZ O\n", like=data)) == [["NNP", "VBZ"]]
    assert "0:word=eu" in feature_names(load("B-ORG EU\n", "s.conll", label=1), 0, 0)
    assert tags(load(word(1, "a", "X"), label="deprel")) == [["root"]]
    with pytest.raises(ValueError, match=r"--label '4' is no column.* 1 to 3"):
        load("EU NNP B-ORG\n", "s.conll", label=4)


def test_conllu_plus_names_its_columns(load):
    content = "# global.columns = ID UPOS FORM NER\n1\tPROPN\tOslo\tB-LOC\n2\tPUNCT\t!\t_\n"
    assert tags(load(content)) == [["PROPN", "PUNCT"]]
    data = load(content, label="NER")
    assert tags(data) == [["B-LOC", "_"]] and "0:word=oslo" in feature_names(data, 0, 0)
    assert tags(load("# global.columns = NER FORM\nO\tHi\n", like=data)) == [["O"]]


@pytest.mark.parametrize("name", ["data", "s.conll", "s.tsv"])
def test_crfsuite_has_the_label_first(load, name):
    data = load("B-NP\tw=the\tpos=DT\nI-NP\tw=cat\tpos=NN\n\n", name)
    assert tags(data) == [["B-NP", "I-NP"]]
    assert data.schema.feature_names == ["pos=DT", "pos=NN", "w=cat", "w=the"]


def test_crfsuite_may_end_each_item_with_a_bias(load):
    assert tags(load("B\tw=the\tpos=DT\tbias\nI\tw=cat\tpos=NN\tbias\n")) == [["B", "I"]]


def test_a_title_above_crfsuite_items_is_pointed_out(load):
    assert "no attributes on line 1" in load("Chunks\n\nB\tw=a\tp=b\nI\tw=c\tp=d\n").notes[0]


def test_crfsuite_weights_and_escapes(load):
    data = load("A\tt=9\\:30:2\tb\\\\:-.5\tc\tc\t\nB\n\n\nA\tc:1e1\tx\\y\n", format="crfsuite")
    assert data.schema.feature_names == ["b\\", "c", "t=9:30", "x\\y"]
    assert [x.toarray().tolist() for x in data.X] == [[[-0.5, 2, 2, 0], [0] * 4], [[0, 10, 0, 1]]]
    assert data.lines.tolist() == [1, 5]
    test = load("\tc:3\tnew\n", like=data)
    assert (test.X[0].toarray().tolist(), test.y) == ([[0, 3, 0, 0]], None)
    with pytest.raises(ValueError, match=r"line 2, column 3: 'url=http://x' .* as \\:"):
        load("A\tw=a\tp=b\nB\tw=b\turl=http://x\n")


def test_joined_sequences_are_the_same_sequences():
    joined, cut = read_joined(SAMPLE), read(SAMPLE)
    assert all(np.array_equal(a, b) for a, b in zip(joined.X, cut.X, strict=True))


@pytest.mark.parametrize("n", [1, 2, 5])
def test_the_advice_on_numbered_tokens_works(load, n):
    content = "\n".join(["# source\n1\tAnna\tB-PER\tO\n2\tsingt\tO\tO\n"] * n)
    if n > 1:
        with pytest.raises(ValueError, match="--format conll --text 2"):
            load(content, "t.tsv")
        assert load(content, "t.tsv", text=2).schema.sequential
    data = load(content, "t.tsv", format="conll", text=2, label=3)
    assert data.y[0].tolist() == ["B-PER", "O"] and "0:word=anna" in data.schema.feature_names
    assert load(content, "t.tsv", like=data).y[0].tolist() == ["B-PER", "O"]
