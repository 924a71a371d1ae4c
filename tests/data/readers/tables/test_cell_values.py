"""Missing words, non-labels, vectors, codes and dates, as real tools write them in a cell."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.data.columns import dense
from graphssl.features.schema import fit_schema, without_ids
from tests.messages import refused
from tests.tables import values


@pytest.fixture
def read(tmp_path):
    def loaded(reading=None, **columns):
        frame = pd.DataFrame(columns)
        frame.rename_axis("id").to_csv(tmp_path / "nodes.csv")
        return load_data(nx.path_graph(len(frame)), nodes=tmp_path / "nodes.csv", **(reading or {}))

    return loaded


@pytest.mark.parametrize("word", [r"\N", "NULL", "NA", "#N/A"])
def test_a_missing_word_is_blank_in_every_kind_of_column(read, word):
    data = read(
        age=["1", word, "2"],
        born=["1970-01-01", word, "1970-01-02"],
        kind=["red", word, "blue"],
        vector=["[1, 2]", word, "[3, 4]"],
        label=["cat", word, "dog"],
    )
    assert [values(data.columns[name]) for name in ("age", "born", "kind")] == [
        [1, None, 2],
        [0, None, 86_400],
        ["red", "", "blue"],
    ]
    np.testing.assert_array_equal(data.columns["vector"], [[1, 2], [np.nan, np.nan], [3, 4]])
    assert data.labels().tolist() == ["cat", "", "dog"]


def test_na_among_two_letter_codes_is_a_code(read):
    assert values(read(continent=["EU", "NA", "AS"]).columns["continent"]) == ["EU", "NA", "AS"]


@pytest.mark.parametrize(
    ("cells", "unlabelled", "expected"),
    [
        ("0 1 2 -1", (), "0 1 2 _"),
        ("-1 1 1 -1", (), "-1 1 1 -1"),
        ("-2 -1 0 1", (), "-2 -1 0 1"),
        ("0 1 -1 0", "-1", "0 1 _ 0"),
        ("0 1 -1 0", -1, "0 1 _ 0"),
        ("0 1 -1 0", "none", "0 1 -1 0"),
        ("1 2 unknown 1", (), "1 2 _ 1"),
        ("1 2 unknown 1", "none", "1 2 unknown 1"),
        ("cat dog Unlabeled cat", (), "cat dog _ cat"),
        ("known unknown known unknown", (), "known unknown known unknown"),
        ("cat dog none cat", "value:none", "cat dog _ cat"),
        ("cat dog other cat", "other", "cat dog _ cat"),
        ("EU NA AS EU", "none", "EU NA AS EU"),
        ("EU NA AS EU", "NA", "EU _ AS EU"),
    ],
)
def test_a_value_that_means_no_label_is_no_class(read, cells, unlabelled, expected):
    data = read({"unlabelled": unlabelled}, label=cells.split())
    assert " ".join(label or "_" for label in data.labels()) == expected
    assert set(data.targets["node"].names) == set(expected.split()) - {"_"}


@pytest.mark.parametrize("cells", ["0 1 -1 0", "mild none severe mild", "EU NA AS EU"])
def test_a_value_that_could_be_a_class_is_asked_about(read, cells):
    with refused(r"--unlabelled .* --unlabelled none"):
        read(label=cells.split())


@pytest.mark.parametrize("word", ["unknown", "-999"])
def test_measurements_keep_their_kind_beside_a_missing_one(read, word):
    np.testing.assert_array_equal(read(label=["0.5", word, "1.5"]).labels()[:, 0], [0.5, np.nan, 1.5])


def test_minus_one_among_several_labels_is_asked_about(read):
    columns = {"a": [0, 1, -1], "b": [1, -1, 0]}
    with refused("--unlabelled -1"):
        read({"label": ["a", "b"]}, **columns)
    data = read({"label": ["a", "b"], "unlabelled": "-1"}, **columns)
    assert data.targets["node"].kind == "multi-label"
    np.testing.assert_array_equal(data.labels(), [[0, 1], [1, np.nan], [np.nan, 0]])


def test_a_code_is_the_same_with_a_decimal_point(read):
    schema = fit_schema(read(zip=["90210.0", "", "10001.0", "90210.0"]))
    new = read({"categorical": "zip"}, zip=["10001.0", "90210"])
    assert schema.encode(new).nodes.tolist() == [[1, 0], [0, 1]]


def test_minus_one_below_many_measurements_is_missing(read):
    assert np.isnan(read(label=[-1, -1, *VECTORS[0] ** 2]).labels()).sum() == 2


def test_objects_follow_the_same_rule():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, dict(enumerate(["a", "b", "unknown", "a"])), "label")
    assert load_data(graph).labels().tolist() == ["a", "b", "", "a"]


@pytest.mark.parametrize(
    ("name", "numbers", "kind"),
    [
        ("age", range(18, 80), "regression"),
        ("y", range(1990, 2020), "regression"),
        ("num_children", range(6), "regression"),
        ("y", range(40), "classes"),
        ("label", range(100, 140), "classes"),
        ("age", range(4), "classes"),
    ],
)
def test_whole_numbers_are_classes_only_if_they_look_like_them(read, name, numbers, kind):
    assert read({"label": name}, **{name: [*numbers] * 6}).targets["node"].kind == kind


VECTORS = np.random.default_rng(0).normal(size=(6, 30)).round(3)
PRINTERS = {
    "commas": lambda row: ", ".join(map(str, row)),
    "spaces": lambda row: " ".join(map(str, row)),
    "semicolons": lambda row: ";".join(map(str, row)).replace(".", ","),
    "numpy": str,
    "numpy repr": lambda row: repr(row.astype(np.float32)),
    "numpy scalars": lambda row: str(list(row)),
    "json": lambda row: json.dumps(row.tolist()),
    "tuple": lambda row: str(tuple(row.tolist())),
    "postgres": lambda row: "{" + ",".join(map(str, row)) + "}",
    "torch": lambda row: f"tensor({row.tolist()})",
    "r": lambda row: f"c{tuple(row.tolist())}",
}


@pytest.mark.parametrize("printer", PRINTERS)
def test_a_vector_in_one_cell_is_numbers(read, printer):
    np.testing.assert_allclose(read(x=[PRINTERS[printer](row) for row in VECTORS]).columns["x"], VECTORS)


def test_lists_of_whole_numbers_of_several_lengths_are_sets(read):
    assert dense(read(x=["0 2", "1", "", "0 1 2"]).columns["x"]).tolist() == [
        [1, 0, 1],
        [0, 1, 0],
        [0] * 3,
        [1] * 3,
    ]


@pytest.mark.parametrize("cells", [["[0, 1]", "[1, 1]"], ["['b']", "['a', 'b']"]], ids=["flags", "names"])
def test_a_printed_list_is_several_labels(read, cells):
    assert read(label=cells).labels().tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([str(np.arange(2000.0))] * 2, "cut short"),
        (["[0.5, 1]", "[0.5, 1]", "[0.5, 1, 2]"], "one length"),
        (["$5", "€6"], "one currency"),
        (["5 USD", "6 EUR"], "one currency"),
    ],
)
def test_cells_that_cannot_be_compared_are_refused(read, cells, message):
    with refused(message):
        read(x=cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5%", "0.07"], [0.05, 0.07]),
        (["5%", "7"], [5, 7]),
        (["68.5 kg", "", "70 kg"], [68.5, None, 70]),
        (["1 day", "2 days"], [1, 2]),
        (["USD 5.50", "USD 6"], [5.5, 6]),
        (["1.5k", "2M", "30"], [1500, 2e6, 30]),
        (["12B", "3K"], ["12B", "3K"]),
        (["31", "-999", "0"], [31, None, 0]),
        (["-800", "-999"], [-800, -999]),
        (["555 864 6732", "555 120 4640"], ["555 864 6732", "555 120 4640"]),
        (["[[1, 2], [3, 4]]"] * 2, [[1, 2, 3, 4]] * 2),
        (["['red', 'big']", "['red']"], ["red big", "red"]),
        (["1 234", "12 345"], [1234, 12345]),
        (["1,5", "2,25"], [1.5, 2.25]),
        (["(5)", "(7)"], [-5, -7]),
        (["(0, 10]", "(10, 20]"], ["(0, 10]", "(10, 20]"]),
        (["1970-01-02", "45304"], [86_400, pd.Timestamp("2024-01-13").timestamp()]),
        (["1/31/65", "1/31/05"], [pd.Timestamp(day).timestamp() for day in ("1965-01-31", "2005-01-31")]),
    ],
)
def test_single_values_are_in_one_unit(read, cells, expected):
    assert values(read(x=cells).columns["x"]) == expected


@pytest.mark.parametrize(
    "spelling",
    [
        "%d%b%Y",
        "%d%b%y",
        "%d-%b-%y",
        "%Y%m%d",
        "%Y-%b-%d",
        "%B %d, %Y",
        "%A, %d %B %Y",
        "%Y%m%d%H%M%S",
        "%Y%m%dT%H%M%SZ",
        "%d%b%Y:%H:%M:%S",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%a %b %d %H:%M:%S UTC %Y",
        "%a %b %d %H:%M:%S %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a, %d %b %Y %H:%M:%S +0000 (UTC)",
        "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)",
        "%b %d, %Y %I:%M:%S %p",
        "%Y-%m-%d %H:%M:%S UTC",
    ],
)
def test_dates_are_read_as_strptime_reads_them(read, spelling):
    moments = pd.to_datetime(["2024-01-13 15:30:07", "1999-09-03 01:02:03", "2021-05-30 23:59:59"])
    expected = [each.timestamp() for each in (moments if "%M" in spelling else moments.normalize())]
    data = read(time=moments.strftime(spelling), birth_date=moments.strftime(spelling).str.upper())
    assert data.times["node"].tolist() == values(data.columns["birth_date"]) == expected


def test_a_named_zone_counts(read):
    data = read(time=["Sat, 13 Jan 2024 10:00:00 EST", "Sat, 13 Jan 2024 16:00:00 +0100"])
    assert data.times["node"].tolist() == [pd.Timestamp("2024-01-13 15:00").timestamp()] * 2


def test_ids_are_left_out_and_codes_are_categories_of_bounded_width(read):
    rng, count = np.random.default_rng(0), 4000
    zips = np.where(np.arange(count) % 2, 90210, rng.integers(10_000, 12_000, count))
    data = read(
        resultId=rng.permutation(count),
        userid=rng.permutation(count),
        account_number=rng.permutation(count),
        zip=zips,
        area=[f"SW{code % 90}A {code % 9}AB" for code in rng.integers(3000, size=count)],
        paid=rng.permutation(count),
        core_number=rng.integers(9, size=count),
    )
    schema = fit_schema(without_ids(data))
    parts = {part.name: part for part in schema.input_features}
    assert {name: type(part).__name__ for name, part in parts.items()} == {
        "area": "OneHot",
        "core_number": "Numbers",
        "paid": "Numbers",
        "zip": "OneHot",
    }
    encoded = dense(parts["zip"].encode(data))
    assert encoded.shape[1] <= 256
    assert (encoded.sum(axis=1) == 1).all()
    np.testing.assert_array_equal(encoded[:, parts["zip"].values.index("90210")], zips == 90210)
    assert "userid" in without_ids(load_data(data, keep="userid")).columns
