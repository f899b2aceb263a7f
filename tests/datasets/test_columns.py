"""Tables with categories, text, dates, ids and blanks."""

import numpy as np
import pandas as pd
import pytest

from linmc._schema.schema import Schema
from linmc.datasets import read
from linmc.datasets._tables import delimited

REVIEWS = [f"the {a} was {b}, really" for a in ("food", "room", "view") for b in "abcd"]


@pytest.fixture(params=["row by row", "in bulk"])
def either_way(request, monkeypatch):
    if request.param == "in bulk":
        monkeypatch.setattr(delimited, "_BULK_FROM", 0)


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def holds(data):
    return dict(zip(data.X.columns, data.schema.features.holds, strict=True))


def test_blanks_are_missing_but_in_the_label(load, either_way):
    markers = ["", "NA", "?", "null", "NaN"]
    rows = "".join(f"{m},{m},NA\n" for m in markers)
    data = load(f"size,colour,label\n1.5,red,EU\n{rows}2,None,EU\n")
    assert holds(data) == {"size": "number", "colour": "category"}
    assert data.X.isna().to_numpy().tolist() == [[False] * 2, *[[True] * 2] * 5, [False] * 2]
    assert data.y.tolist() == ["EU", *["NA"] * 5, "EU"]


def test_a_blank_or_word_below_the_first_rows_is_found(load, either_way):
    top = "u,v,label\n" + "1,2,a\n" * 2000
    assert np.isnan(load(top + "NA,2,b\n").X["u"].iloc[-1])
    assert holds(load(top + "x,2,b\n" * 1000)) == {"u": "category", "v": "number"}


def test_a_column_without_a_name_may_start_far_down(load, either_way):
    assert load("1,,a\n" * 2000 + "2,5,b\n").X["column 2"].iloc[-1] == 5


def test_a_short_row_is_not_taken_for_blanks(load, either_way):
    content = 'label,u,v\na,"x,y",\nb,z,2\nb,z,3\n'
    assert load(content).X["v"].isna().tolist() == [True, False, False]
    with pytest.raises(ValueError, match=r"line 5, .* 2 cells"):
        load(content + "a,z\n")


def test_every_faulty_column_is_named_at_once(load, either_way):
    rows = "".join(f"{i}.5,{i}.25,{i}.0,a\n" for i in range(50))
    with pytest.raises(ValueError) as error:
        load(f'u,v,w,label\n{rows}"4,5x",1,2,b\n1,2,inf,b\n')
    first, second = str(error.value).splitlines()
    assert "line 52, column 1 ('u'): '4,5x' is not a number" in first
    assert "line 53, column 3 ('w'): 'inf'" in second


def test_numbers_with_a_common_word_are_categories(load):
    data = load(table(doors=["2", "3", "4", "5more"] * 5, label=["a", "b"] * 10))
    assert holds(data) == {"doors": "category"}


@pytest.mark.parametrize("order", [("review", "stars", "key"), ("key", "stars", "review")])
def test_text_and_ids_are_set_aside_before_the_label_is_chosen(load, order):
    columns = {"review": REVIEWS, "stars": [1, 5] * 6, "key": [f"r{i}" for i in range(12)]}
    data = load(table(**{name: columns[name] for name in order}))
    assert (holds(data), data.y.tolist()) == ({"review": "text"}, [1, 5] * 6)
    assert "('key'): its cells are mostly distinct" in " ".join(data.notes)
    assert holds(load(table(**columns), text="key")) == {"review": "text", "key": "text"}


def test_classes_that_recur_only_far_down_are_not_ids(load, either_way):
    names = [f"c{i}" for i in range(1500)] * 3
    assert load(table(kind=names, u=[1, 2] * 2250, v=[0] * 4500)).y.tolist() == names


@pytest.mark.parametrize("name", ["c{}", "the class number {}", "2024-01-{:02}"])
def test_beside_measurements_the_only_words_are_classes_however_rare(load, name):
    names = [name.format(i % 25 + 1) for i in range(30)]
    assert load(table(kind=names, u=np.arange(30) / 7)).y.tolist() == names
    with pytest.raises(ValueError, match="regression target"):
        load(table(kind=names[:25], v=1, u=np.arange(25) / 7))


@pytest.mark.parametrize("negative", ["({})", "{}-"])
def test_an_accountants_negatives_do_not_make_categories(load, negative):
    cells = [negative.format(i + 0.5) if i % 2 else i + 0.5 for i in range(12)]
    with pytest.raises(ValueError, match=r"line 3, column 1 .* minus sign"):
        load(table(u=cells, kind=[0, 1] * 6))


def test_chinese_is_text_without_spaces(load):
    texts = [f"这家{a}真的很{b}啊" for a in ("饭店", "酒店", "公司") for b in "好差贵远"]
    assert holds(load(table(评论=texts, 星=[1, 5] * 6))) == {"评论": "text"}


@pytest.mark.parametrize(
    "format",
    ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y"],
)
def test_dates_are_dates(load, format):
    days = pd.date_range("2023-01-02", periods=40)
    data = load(table(day=days.strftime(format), u=[0.5] * 40, kind=["a", "b"] * 20))
    assert data.X["day"].tolist() == days.tolist()
    later = load(table(day=days[:2].strftime(format), u=[1, 2]), like=data)
    assert later.X["day"].tolist() == days[:2].tolist()


def test_doubtful_and_faulty_dates(load):
    data = load(table(day=["01/02/2024", "01/03/2024"], label=["a", "b"]))
    assert "whether day or month comes first: read as %m/%d/%Y" in data.notes[-1]
    with pytest.raises(ValueError, match=r"line 4, column 1 .* '2024-02-30' is not a date"):
        load(table(day=["2024-02-01", "2024-02-02", "2024-02-30"], label=[*"aba"]))


def test_without_numbers_the_first_row_is_a_header_unless_it_recurs(load):
    rows = "red,big,yes\nblue,small,no\nred,small,no\n"
    assert list(load("colour,size,ripe\n" + rows, "t.csv").X) == ["colour", "size"]
    nameless = load(rows, "t.csv")
    assert (list(nameless.X), len(nameless.y)) == (["column 1", "column 2"], 3)
    assert len(load("green,big\n", "t.csv", like=nameless).X) == 1


def test_one_decimal_comma_among_categories_is_no_delimiter(load):
    data = load("size;colour;town;label\n" + "1,5;red;Oslo;a\n2,25;blue;Rome;b\n" * 9)
    assert data.X["size"][:2].tolist() == [1.5, 2.25]


@pytest.mark.parametrize("title", ["Reviews\n", "Reviews,\n,\n", "Export\nby me\n\n"])
def test_a_table_without_numbers_may_have_a_title(load, title):
    data = load(title + table(review=REVIEWS, mood=["up", "down"] * 6), "t.csv")
    assert data.X["review"].tolist() == REVIEWS


def test_a_constant_column_is_not_the_label(load):
    data = load(table(u=[1, 2, 3], kind=[*"aba"], state=["checked"] * 3))
    assert (data.y.tolist(), holds(data)) == ([*"aba"], {"u": "number", "state": "category"})


@pytest.mark.parametrize(
    ("cells", "label", "note"),
    [
        ([f"${i}.50" for i in range(12)], "b", "a unit, such as '$0.50'"),
        ([f"{i % 11} mm" for i in range(40)], "b", "a unit, such as '0 mm'"),
        (["male", "Male", "female"] * 4, "b", "'male' and 'Male' are different categories"),
        (["x", "y"] * 6, "Total", "The last row alone has the label 'Total'"),
    ],
)
def test_doubtful_words_get_a_note(load, cells, label, note):
    labels = ["a"] * (len(cells) - 1) + [label]
    assert note in " ".join(load(table(u=cells, v=0.5, label=labels)).notes)


def test_a_headerless_table_may_end_in_blanks(load):
    data = load("a,1,\nb,2,\na,3,\nb,4,7\n")
    assert data.X["column 3"].isna().tolist() == [True, True, True, False]


@pytest.mark.parametrize("name", ["sms.txt", "sms.tsv"])
def test_text_between_tabs_may_hold_numbers_commas_and_stray_quotes(load, name):
    texts = [
        '"Call me, 1, 2 or 3',
        'he said "no", 4, 5',
        '"Yes" she said, 6',
        "win 1,000, 2, 3",
    ] * 3
    texts = [f"{text} {i}" for i, text in enumerate(texts)]
    data = load("".join(f"{'ab'[i % 2]}\t{text}\n" for i, text in enumerate(texts)), name)
    assert data.X["column 2"].tolist() == texts


def test_text_may_span_lines_and_be_long(load, either_way):
    texts = [f"dear sir;\n\nnumber {i}; {'and so on ' * 300}the end" for i in range(12)]
    assert load(table(mail=texts, kind=["a", "b"] * 6)).X["mail"].tolist() == texts


@pytest.mark.parametrize(
    ("content", "name", "y"),
    [
        ('review\n"well, well"\nso 10:30\n', "t.csv", None),
        ("well, well\nso 10:30\n", "t.txt", None),
        ('stars,review\n5,"well, well"\n1,so 10:30\n', "t.txt", [5, 1]),
        ("well, well\t5\nso 10:30\t1\n", "t.txt", [5, 1]),
        ("__label__5 well, well\n__label__1 so 10:30\n", "t.txt", [5, 1]),
    ],
)
def test_a_model_of_one_text_takes_it_in_any_form(load, content, name, y):
    data = load(content, name, like=load(table(review=REVIEWS, stars=[1, 5] * 6)))
    assert data.X["review"].tolist() == ["well, well", "so 10:30"]
    assert (data.y if y is None else data.y.tolist()) == y


def test_a_last_column_of_many_values_yields_to_a_likelier_label(load):
    content = "".join(f"{i % 3 + 1},{i}.5,{300 + 7 * (i % 121)}\n" for i in range(178))
    with pytest.raises(ValueError, match=r"121 values in 178 rows.* --label 1, or --label 3"):
        load(content)
    assert len(load(content, label=3).schema.classes) == 121


def test_a_table_of_numbers_can_become_one_that_takes_blanks(load):
    data = load("u,v,label\n1,2,a\n3,4,b\n").as_table()
    assert data.X.to_dict("list") == {"u": [1, 3], "v": [2, 4]}
    assert load("v,u\n5,\n", like=data).X.isna().to_numpy().tolist() == [[True, False]]


def test_svmlight_cannot_stand_in_for_categories(load):
    with pytest.raises(ValueError, match="training data were a table with words"):
        load("a 1:1\n", like=load("u,label\nred,a\nred,b\n"))


def test_fasttext(load):
    data = load("__label__pos good film\n\nbad __label__neg plot\n__label__pos __label__pos ok\n")
    assert data.X["text"].str.split().tolist() == [["good", "film"], ["bad", "plot"], ["ok"]]
    assert (data.y.tolist(), data.lines.tolist()) == (["pos", "neg", "pos"], [1, 3, 4])
    assert load("fine, thanks\n", like=data).y is None
    with pytest.raises(ValueError, match=r"line 2: .* 'a', 'b', and multilabel"):
        load("__label__a x\n__label__a __label__b y\n")
    with pytest.raises(ValueError, match="line 3: the label is empty"):
        load("__label__a x\n__label__b y\nz\n")


ARFF = "% comment\n" * 150 + (
    "@RELATION test\n@attribute 'wind speed' NUMERIC\n@attribute grade {1, 2,3}\n"
    "@attribute note string\n@attribute play {no,'yes, do'}\n\n@DATA\n"
)


def test_arff_with_quotes_comments_and_sparse_rows(load):
    rows = (
        "1.5, 2, 'it\\'s 50% wet', no % ok\n% between\n?,?,dry,\"yes, do\"\n{1 3, 2 dry}\n{0 4}\n"
    )
    data = load(ARFF + rows, text="note")
    assert holds(data) == {"wind speed": "number", "grade": "category", "note": "text"}
    assert data.X.astype(object).where(data.X.notna(), None).to_numpy().tolist() == [
        [1.5, "2", "it's 50% wet"],
        [None, None, "dry"],
        [0, "3", "dry"],
        [4, "1", ""],
    ]
    assert (data.y.tolist(), data.lines[0]) == (["no", "yes, do", "no", "no"], 158)


def test_arff_of_numbers_is_an_array_that_a_table_may_follow(load):
    data = load("@relation r\n@attribute u real\n@attribute c {0,1}\n@data\n2,0\n3,1\n")
    assert (data.X.tolist(), data.y.tolist()) == ([[2], [3]], [0, 1])
    assert load("u\n7\n", like=data).X.tolist() == [[7]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,2,x", "3 cells, and there are 4 attributes"),
        ("1,2,'x,no", "the quote"),
        ("{4 1}", "index 4 is past"),
        ("{0 1},{2}", "weights"),
        ("x,2,x,no", "'x' is not a number"),
    ],
)
def test_bad_arff(load, row, message):
    with pytest.raises(ValueError, match=f"line 159.*{message}"):
        load(f"{ARFF}1,2,x,no\n{row}\n")


def test_adult_as_published(data_dir):
    train = read(data_dir / "adult/adult.train.csv.gz")
    test = read(data_dir / "adult/adult.test.csv.gz", like=train)
    theirs = pd.read_csv(
        data_dir / "adult/adult.test.csv.gz", header=None, skipinitialspace=True, na_values="?"
    )
    assert test.y.tolist() == theirs.pop(14).str.rstrip(".").tolist()
    assert "'>50K.' as '>50K'" in test.notes[-1]
    ours = test.X.astype(object).set_axis(theirs.columns, axis=1)
    assert ((ours == theirs) | (ours.isna() & theirs.isna())).all(axis=None)
    assert sorted(holds(train).values()) == ["category"] * 8 + ["number"] * 6


def test_arff_as_weka_reads_it(load):
    head = (
        "@relation r\n@attribute day date \"dd/MM/yyyy'T'HH:mm\"\n@attribute zone {NA\tEU}\n"
        "@attribute class {NA\tyes}\n@data\n"
    )
    data = load(head + "01/02/2024T09:30\tNA\t'yes'\n?\t?\tyes\n{0 03/02/2024T10:00\t1 EU}\n")
    assert data.X["day"][0] == pd.Timestamp("2024-02-01 09:30")
    assert data.X["zone"].isna().tolist() == [False, True, False]
    assert data.y.tolist() == ["yes", "yes", "NA"]
    with pytest.raises(ValueError, match="line 6: 'no' is not declared for 'class'"):
        load(head + "?,EU,no\n")


def test_fasttext_labels_that_are_joined_or_marked_otherwise(load):
    with pytest.raises(ValueError, match="'card', 'pay', and multilabel"):
        load("__label__card,__label__pay by card\n__label__card,__label__lost my card\n")
    with pytest.raises(ValueError, match="the label has 1,000,000 characters"):
        load(f"__label__a x\n__label__{'-' * 10**6} y\n", format="fasttext")
    for prefix in "#tag#", "__class__":
        with pytest.raises(ValueError, match=f"starts with '{prefix}'.* write __label__"):
            load(f"{prefix}card lost my card\n{prefix}pay pay by card\n")


def test_leading_zeros_make_codes(load, either_way):
    data = load(table(zip=["94110"] * 3000 + ["01002"], year=2024, u=[0, 1] * 1500 + [0]))
    assert holds(data) == {"zip": "category", "year": "number"}
    assert data.X["zip"].iloc[-1] == "01002" and "leading zeros" in data.notes[-1]


def test_sentences_that_recur_are_text(load):
    assert holds(load(table(review=REVIEWS * 2, stars=[1, 5] * 12))) == {"review": "text"}
    assert holds(load(table(review=REVIEWS * 9, label=[1, 5] * 54))) == {"review": "text"}


def test_a_third_answer_makes_categories_of_true_and_false(load, either_way):
    data = load(table(paid=["true", "false"] * 97 + ["unknown"] * 6, label=[0, 1] * 100))
    assert holds(data) == {"paid": "category"}


@pytest.mark.parametrize(
    "cell", ["2024-03-02T00:30:00+01:00", "2024-03-02 00:30-0800", "02 Mar 2024 00:30:00 +0100"]
)
def test_times_are_taken_as_written(load, cell):
    data = load(table(at=[cell] * 2, label=[*"ab"]), "t.csv")
    assert data.X["at"][0] == pd.Timestamp("2024-03-02 00:30")


def test_the_dates_of_earlier_releases_stay_in_utc(load):
    content = table(at=["2024-03-02T00:30:00+01:00"] * 2, label=[*"ab"])
    stored = load(content).schema.to_json() | {"kind": "table", "holds": ["date ISO8601"]}
    later = load(content, like=Schema.from_json(stored))
    assert later.X["at"][0] == pd.Timestamp("2024-03-01 23:30")


def test_a_later_date_may_be_iso_whatever_training_had(load):
    data = load(table(day=["31/01/2024", "01/02/2024"], label=[*"ab"]))
    assert load("day\n2024-02-01\n", like=data).X["day"][0] == data.X["day"][1]


@pytest.mark.parametrize("time", ["2025-03-01 00:00:00", "01/03/2025 9:30"])
def test_a_time_at_the_end_of_a_row_is_no_pair_of_svmlight(load, time):
    assert load("a,b,label,seen\n" + f"0.1,0.2,x,{time}\n" * 5).y.tolist() == ["x"] * 5


def test_a_cell_may_be_very_long(load):
    long = "so, on " * 20_000 + "end"
    assert load(table(review=[*REVIEWS, long], label=1)).X["review"].iloc[-1] == long
    with pytest.raises(ValueError, match=r"line 3.* a quote is opened"):
        load('u,label\n1,a\n2,"b\n' + "3,a\n" * 50_000)
