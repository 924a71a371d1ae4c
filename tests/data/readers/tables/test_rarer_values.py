"""Dates, vectors and blanks as other languages and other tools write them."""

import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.data.columns import dense
from tests.messages import refused
from tests.tables import load, values

EDGES = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})


def feature(cells):
    return load_data(EDGES, nodes=pd.DataFrame({"id": list("abc"), "v": cells})).columns["v"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("13. März 2024", "2024-03-13"),
        ("13 décembre 2024", "2024-12-13"),
        ("13 de agosto de 2024", "2024-08-13"),
        ("2024年3月13日", "2024-03-13"),
        ("2024.03.13.", "2024-03-13"),
        ("13. 3. 2024", "2024-03-13"),
        ("15:30 13/03/2024", "2024-03-13 15:30"),
        ("2024-03-13-15.30.00", "2024-03-13 15:30"),
        ("2024-03-13T15:30:00+01:00[Europe/Paris]", "2024-03-13 14:30"),
        ("03 13, 2024", "2024-03-13"),
        ("03/2024", "2024-03-01"),
        ("2024Q2", "2024-04-01"),
        ("Q4 2024", "2024-10-01"),
    ],
)
def test_a_date_is_the_time_under_any_name(tmp_path, typed, meant):
    data = load(tmp_path, f'source,target,wann\na,b,"{typed}"\n')
    assert data.edges.times[0] == pd.Timestamp(meant).timestamp()


@pytest.mark.parametrize(
    ("name", "number"), [("Zeitstempel", 1600000000), ("order_date", 45322), ("Datum", 202401)]
)
def test_a_number_that_is_a_date_under_the_name_of_one_is_the_time(tmp_path, name, number):
    assert load(tmp_path, f"source,target,{name}\na,b,{number}\n").edges.times[0] == number


def test_of_two_times_in_one_order_the_earlier_is_taken():
    start = pd.date_range("2024-01-01", periods=20)
    trips = pd.DataFrame({"source": range(20), "target": range(1, 21), "dropoff_time": start + pd.Timedelta("1h")})
    data = load_data(trips.assign(pickup_time=start))
    assert data.edges.times.min() == start[0].timestamp()
    with refused("could each be the time"):
        load_data(trips.assign(pickup_time=start[::-1]))


@pytest.mark.parametrize(
    ("cell", "vector"),
    [
        ("(4,[0,3],[1.5,2.0])", [1.5, 0, 0, 2]),
        ("0:1.5 3:2", [1.5, 0, 0, 2]),
        ({"type": 0, "size": 4, "indices": [0, 3], "values": [1.5, 2.0]}, [1.5, 0, 0, 2]),
        ({"type": 1, "size": None, "indices": None, "values": [1.5, 2.0]}, [1.5, 2]),
        ("WrappedArray(1.5, 2.0)", [1.5, 2]),
        ("POINT(8.5 47.25)", [8.5, 47.25]),
        ("['1.5', '2.0']", [1.5, 2]),
        ("1000" * 4, [1, 0, 0, 0] * 4),
    ],
    ids=["spark text", "libsvm", "spark sparse", "spark dense", "scala", "wkt", "quoted", "fingerprint"],
)
def test_a_vector_in_a_cell_is_its_numbers(cell, vector):
    np.testing.assert_array_equal(dense(feature([cell, None, cell])), [vector, [np.nan] * len(vector), vector])


def test_sparse_vectors_that_would_fill_the_memory_are_refused():
    with refused(r"span over .* values.*--features"):
        feature(["(999999999,[0],[1.0])"] * 3)


@pytest.mark.parametrize("word", ["unknown", "(null)", "--", "..", "k.A.", "#NV"])
def test_a_word_for_no_value_is_a_blank_among_numbers(word):
    assert values(feature(["1.5", word, "2"])) == [1.5, None, 2]


def test_such_a_word_stays_a_category_among_words():
    assert values(feature(["red", "unknown", "blue"])) == ["red", "unknown", "blue"]


def test_the_bins_of_pandas_cut_are_categories():
    assert values(feature(pd.cut([1, 7, 2], [0, 5, 10]))) == ["(0, 5]", "(5, 10]", "(0, 5]"]


def test_an_index_that_was_saved_twice_is_no_feature(tmp_path):
    data = load(tmp_path, "source,target\na,b\n", nodes=",Unnamed: 0.1,Unnamed: 0,id,v\n0,0,0,a,5\n1,1,1,b,6\n")
    assert list(data.columns) == ["v"]
