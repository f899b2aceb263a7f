import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from linmc._features import Encoder
from linmc.datasets import read
from tests.datasets.test_schema import JSON
from tests.encoders import fit_encoder, fit_transform

SHOP = """age,size,job,day,note,label
20,1,clerk,2024-01-01,Hi there you,a
30,,cook,2024-02-03 14:30,no good at all,b
40,3,?,,,a
900,5,pilot,2030-01-01,zebra at the zoo,b
"""


@pytest.fixture(scope="module")
def shop(load):
    return load(SHOP)


@pytest.fixture(scope="module")
def texts(load):
    """The features of some texts, under an encoder that was fitted on others."""
    schema = load("__label__a x\n").schema

    def encode(trained, new):
        encoder = fit_encoder(trained, schema)
        return [named(encoder, row) for row in encoder.transform(new)]

    return encode


def named(encoder, row):
    row = sparse.csr_matrix(row)
    return dict(zip(np.array(encoder.feature_names)[row.indices].tolist(), row.data, strict=True))


def test_each_kind_of_column_gives_named_features(shop):
    encoder, X = fit_transform(shop.X, shop.schema, scale=False)
    row = {name: value for name, value in named(encoder, X[1]).items() if "note" not in name}
    assert row == {
        **{"age": 30, "size=(missing)": 1, "job=cook": 1, "day": pytest.approx(24.09, abs=0.01)},
        **{"day:month=Feb": 1, "day:weekday=Sat": 1, "day:hour=14": 1},
    }
    assert named(encoder, X[2]) == {"age": 40, "size": 3, "day=(missing)": 1, "job=(missing)": 1}
    assert X.shape == (4, encoder.n_features) and X.has_canonical_format
    assert encoder.fitted is None
    assert "1 column of categories ('job'): a feature for each of 4 values." in encoder.describe()


def test_only_the_chosen_rows_are_fitted(shop):
    encoder, X = fit_transform(shop.X, shop.schema, rows=[0, 1, 2])
    assert encoder == fit_encoder(shop.X[:3], shop.schema)
    assert encoder.numbers.means[:2] == (30, 2)
    assert not {"job=pilot", "note:word=zebra"} & set(encoder.feature_names)
    assert encoder.fitted == "the scaling of 3 columns of numbers"
    with pytest.warns(UserWarning, match="Row 3 has 900 for 'age', against 20 to 40"):
        assert (encoder.transform(shop.X) != X).nnz == 0


def test_without_scaling_a_row_depends_on_no_other(shop):
    whole, X = fit_transform(shop.X, shop.schema, scale=False)
    part, Z = fit_transform(shop.X, shop.schema, rows=[1], scale=False)
    for x, z in zip(X, Z, strict=True):
        assert named(part, z) == {
            k: v for k, v in named(whole, x).items() if k in part.feature_names
        }


def test_none_is_a_blank_whichever_rows_are_fitted(load):
    data = load("garage,label\nNone,a\n,b\nbrick,a\nbrick,b\n", "t.csv")
    for rows in [0, 2], [1, 2], [0, 1, 2]:
        X = fit_transform(data.X, data.schema, rows)[1]
        assert X.toarray().tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]


def test_a_new_blank_gets_the_mean_if_there_is_one(shop):
    row = shop.X[:1].assign(age=np.nan)
    scaled = fit_encoder(shop.X, shop.schema)
    assert (scaled.transform(row) != scaled.transform(row.assign(age=247.5))).nnz == 0
    with pytest.raises(ValueError, match="Row 0 has no value for 'age'"):
        fit_encoder(shop.X, shop.schema, scale=False).transform(row)


@pytest.mark.parametrize("copies", [1, 20])
def test_a_table_gives_the_same_however_it_is_held(shop, write, copies):
    encoder, X = fit_transform(shop.X, shop.schema)
    raw = pd.concat([pd.read_csv(write(SHOP))] * copies)
    forms = [
        raw,
        raw.convert_dtypes(),
        raw.iloc[:, ::-1].rename(columns=str.upper),
        raw.astype({"job": "category"}).assign(day=pd.to_datetime(raw["day"], format="ISO8601")),
        raw.set_axis(range(6), axis=1),
        raw.to_dict("list"),
        raw.to_dict("records"),
        raw.to_numpy()[:, :-1],
        [line.split(",") for line in SHOP.splitlines()[1:]] * copies,
    ]
    for form in forms:
        assert (encoder.transform(form) != sparse.vstack([X] * copies)).nnz == 0
    assert (encoder.transform(raw.iloc[0].to_dict()) != X[0]).nnz == 0
    assert encoder.transform(raw[:0]).shape == (0, X.shape[1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns=["job", "age"]), "lacks: 'age', 'job'"),
        (lambda X: X.assign(age="old"), "Row 0 has 'old' for 'age', not a number"),
        (lambda X: X.assign(age=np.inf), "'inf' for 'age', not a number"),
        (lambda X: X.assign(day="soon"), "'soon' for 'day', not a date"),
        (lambda X: ["one text"], "1 column, and the model reads 5"),
        (lambda X: "one text", "not a str"),
    ],
)
def test_bad_rows_are_named(shop, change, message):
    with pytest.raises(ValueError, match=message):
        fit_encoder(shop.X, shop.schema).transform(change(shop.X))


def test_numbers_are_scaled_as_by_scikit_learn(load):
    X = np.random.default_rng(0).standard_normal((30, 4)) * [1e-9, 1, 1e9, 0] + [0, 5, 0, 7]
    X[::2, 0] = 0
    for content, rows in ("4,3,2,1,a\n", X), ("a 4:1\n", sparse.csr_matrix(X)):
        ours = fit_transform(rows, load(content).schema)[1]
        theirs = StandardScaler(with_mean=rows is X).fit_transform(rows)
        assert type(ours) is type(theirs) and abs(ours - theirs).max() < 1e-12
    huge = fit_transform(np.array([[1e300], [-1e300]]), load("1,a\n").schema)[1]
    assert huge.tolist() == [[1], [-1]]


def test_penguins_agree_with_scikit_learn(data_dir):
    data = read(data_dir / "penguins/penguins.csv", label="species")
    raw = pd.read_csv(data_dir / "penguins/penguins.csv")
    numbers = raw.select_dtypes("number")
    theirs = [
        np.nan_to_num(StandardScaler().fit_transform(numbers)),
        numbers.isna(),
        OneHotEncoder(sparse_output=False).fit_transform(raw[["island", "sex"]].fillna("")),
    ]
    ours = fit_encoder(data.X, data.schema).transform(raw)
    assert np.allclose(ours.toarray(), np.hstack(theirs), rtol=0, atol=1e-12)


def test_the_ngrams_that_stored_models_rely_on(texts):
    (row,) = texts(["It’s  A ＣＡＴ"], ["it's a cat"])
    assert {name.removeprefix("text:") for name in row} == {
        *("word=it", "word='", "word=s", "word=a", "word=cat"),
        *("pair=it '", "pair=' s", "pair=s a", "pair=a cat"),
        *(f"chars={run}" for run in ["<it", "it>", "<ca", "cat", "at>", "<cat", "cat>"]),
    }
    assert set(row.values()) == {0.25}


def test_unseen_ngrams_count_towards_the_length(texts):
    assert texts(["a"], ["a b", "", "c"]) == [{"text:word=a": pytest.approx(3**-0.5)}, {}, {}]


def test_words_of_other_scripts_stay_whole(texts):
    (row,) = texts(["हिन्दी 你好"], ["हिन्दी 你好"])
    assert {"text:word=हिन्दी", "text:word=你", "text:pair=你 好"} <= set(row)


@settings(max_examples=40)
@given(
    st.lists(st.text("abc ", max_size=12).filter(lambda line: line.strip()), min_size=1, max_size=4)
)
def test_words_and_pairs_agree_with_scikit_learn(texts, lines):
    analyse = CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2)).build_analyzer()
    for line, row in zip(lines, texts(lines, lines), strict=True):
        assert {name[10:] for name in row if "chars" not in name} == set(analyse(line))
        assert np.linalg.norm(list(row.values())) == pytest.approx(1)


def test_an_encoder_survives_json_and_pickle(shop):
    encoder, X = fit_transform(shop.X, shop.schema)
    stored = json.loads(json.dumps(encoder.to_json(), allow_nan=False))
    for copy in Encoder.from_json(stored, shop.schema), pickle.loads(pickle.dumps(encoder)):
        assert copy == encoder and (copy.transform(shop.X) != X).nnz == 0


@settings(max_examples=100)
@given(st.data(), JSON)
def test_a_damaged_encoder_works_or_is_refused(shop, data, value):
    place = stored = fit_encoder(shop.X, shop.schema).to_json()
    while True:
        key = data.draw(st.sampled_from(list(place) if type(place) is dict else range(len(place))))
        if type(place[key]) not in (list, dict) or not place[key] or data.draw(st.booleans()):
            break
        place = place[key]
    place[key] = value
    try:
        encoder = Encoder.from_json(stored, shop.schema)
    except ValueError as error:
        assert "invalid" in str(error) or "unknown to this version" in str(error)
    else:
        with np.errstate(all="ignore"):
            assert encoder.transform(shop.X, warn=len).shape == (4, len(encoder.feature_names))
