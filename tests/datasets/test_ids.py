"""Groups, ids, and columns that follow the order of the rows."""

import numpy as np
import pandas as pd
import pytest

from linmc._schema.schema import Schema
from linmc.datasets import frame_groups, from_frame
from tests.encoders import fit_encoder, fit_transform

N = 600
ROWS = np.arange(N)
CUSTOMERS = 7 * (ROWS % 150)


def table(**columns):
    return pd.DataFrame({**columns, "u": ROWS % 7 / 2, "kind": ROWS % 2})


@pytest.fixture(params=["file", "frame"])
def take(request, load):
    if request.param == "frame":
        return from_frame
    return lambda frame, **options: load(frame.to_csv(index=False), **options)


@pytest.mark.parametrize("ids", [CUSTOMERS, CUSTOMERS + 2**60, [f"c{i}" for i in CUSTOMERS]])
def test_one_id_that_repeats_is_the_group(take, ids):
    frame = table(customer_id=ids)
    data = take(frame)
    assert data.schema.feature_names == ["u"] and data.y.tolist() == frame["kind"].tolist()
    for groups in data.groups, frame_groups(frame), take(frame, ignore="customer_id").groups:
        assert (groups.name, groups.guessed) == ("customer_id", True)
        assert groups.codes.tolist() == (ROWS % 150).tolist()
    free = take(frame, independent=True)
    assert free.groups.codes is None and free.schema.features.holds == ("category", "number")


def test_two_such_ids_leave_the_group_unknown(take):
    frame = table(userId=CUSTOMERS, shop_id=ROWS % 101)
    assert take(frame).groups.candidates == ("userId", "shop_id")
    assert take(frame, group=2).groups.name == "shop_id"
    assert take(frame, label="shop_id").groups.name == "userId"


def test_blanks_are_one_group(take):
    data = take(table(who=[5, None, 2] * 200), group="who")
    assert data.groups.codes.tolist() == [0, 1, 2] * 200 and not data.groups.guessed


@pytest.mark.parametrize("header", [True, False])
def test_a_later_file_has_groups_if_it_has_their_column(load, header):
    frame = table(who=CUSTOMERS)
    content = frame.to_csv(index=False, header=header)
    train = load(content, group=1)
    again = load(content, like=train, group=train.groups.name)
    assert again.groups.codes.tolist() == (ROWS % 150).tolist()
    content = frame[["u"]].to_csv(index=False, header=header)
    later = load(content, like=train, group=train.groups.name)
    assert later.groups.codes is None and later.X.tolist() == train.X.tolist()


def test_only_tables_have_a_group(load):
    with pytest.raises(ValueError, match="--group is for tables"):
        load("a 1:1\n", group=1)


def test_ids_are_left_out_or_categories(take):
    data = take(table(PassengerId=ROWS * 37 % 1009, product_id=ROWS % 20), independent=True)
    assert data.schema.feature_names == ["product_id", "u"]
    assert data.schema.features.holds == ("category", "number")
    assert "Left out column 1 ('PassengerId')" in data.notes[-1]


@pytest.mark.parametrize("ticket", [(1 + ROWS % 3).cumsum(), -2 * ROWS, ROWS * 7 % N])
def test_whole_numbers_in_order_are_no_feature(take, load, ticket):
    frame = table(ticket=ticket)
    data, kept = take(frame), take(frame, independent=True)
    assert data.schema.feature_names == ["u"] and "--independent keeps" in data.notes[-1]
    assert load(frame.to_csv(index=False), like=kept).X[:, 0].tolist() == ticket.tolist()


def test_a_few_rows_may_rise_by_chance(take):
    assert take(table(age=2 * ROWS)[:99]).schema.feature_names == ["age", "u"]


@pytest.mark.parametrize("days", [ROWS // 2, -ROWS, ROWS // 60])
def test_dates_in_order_keep_their_weekday_and_hour(take, days):
    frame = table(day=pd.Timestamp("2024-01-01 09:00") + pd.to_timedelta(days, "D"))
    data, kept = take(frame), take(frame, independent=True)
    encoder, X = fit_transform(data.X, data.schema, scale=False)
    assert [encoder.feature_names[i] for i in X[0].indices] == ["day:weekday=Mon", "day:hour=09"]
    assert encoder.n_features == 9 and (encoder.transform(frame) != X).nnz == 0
    assert "day:month=Jan" in fit_encoder(kept.X, kept.schema).feature_names


def test_a_column_in_order_in_one_file_is_left_out_of_all(take):
    parts = [
        take(table(ticket=ticket, town=["x", "y"] * 300), label="kind")
        for ticket in (ROWS % 9, 2 * ROWS)
    ]
    merged = Schema.merge([part.schema for part in parts])
    assert merged.feature_names == ["town", "u"] and merged == parts[1].schema
