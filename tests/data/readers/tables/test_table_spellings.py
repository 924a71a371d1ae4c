"""Tables as people save them, and the limits on them."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.data.readers import archive
from tests.messages import refused
from tests.tables import load, notes, values, weighted

CLEAN = "source,target,weight\na,b,1.5\nb,c,2000.25\n"
PATH = "source,target\na,b\nb,c\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffSOURCE;Target ;Weight\r\na;b;1,5\r\nb;c;2.000,25\r\n;;\r\n",
        "source,target,weight\ra,b,1.5\rb,c,2000.25",
        'source, target, weight\n\n"a", "b", 1.5\n  \nb, c, "2,000.25"\n',
        "Payments in 2024,,\n,,\nExported,2024-05-01,\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "Nodes,,Amounts\n" + CLEAN,
        '# Made by a script, "quoted\n' + CLEAN.replace("b,c", "#a,c,9\n# Note\nb,c"),
        "source,target,weight,\na,b,1.5,\nb,c,2000.25\n",
        ",weight,target,source\n0,1.5e0,b,a\n1,2 000.25,c,b\n",
        "source,target,weight\na,b,1.5\nsource,target,weight\nb,c,2000.25\n",
        CLEAN + "Total,,2001.75\n",
        "a   b\t1.5\n  b c  2000.25 \n",
        "source|target|weight\na|b|$1.50\nb|c|$2,000.25\n",
    ],
)
def test_an_edge_list_as_it_is_saved_equals_the_clean_one(tmp_path, text):
    data = load(tmp_path, text)
    assert weighted(data) == {("a", "b"): 1.5, ("b", "c"): 2000.25}
    assert (data.num_nodes, list(data.edges.columns)) == (3, [])


@pytest.mark.parametrize(
    ("text", "given", "ids"),
    [
        ("x,y\nx,z\n", {}, ["x", "y", "z"]),
        ("time,flies\nflies,fruit\n", {}, ["time", "flies", "fruit"]),
        ("person,friend\n1,2\n", {}, ["1", "2"]),
        ("node_1,node_2\nann,bob\n", {}, ["ann", "bob"]),
        ("person,friend\nann,bob\n", {"header": "data"}, ["ann", "bob"]),
        ("person,friend\nann,bob\n", {"source_column": "friend"}, ["bob", "ann"]),
        ("person,friend\nann,bob\n", {"nodes": "id\nann\nbob\n"}, ["ann", "bob"]),
        ("My export\n\npaper\tcites\np1\tp2\np2\tp3\n", {}, ["p1", "p2", "p3"]),
        ("from,to\nAnn Lee,Bo Li\n", {"nodes": "Bo Li\nAnn Lee\n"}, ["Bo Li", "Ann Lee"]),
        ("1,2\n2,3\n", {"nodes": "x,,\n1,5,6\n2,5,6\n3,5,6\n"}, ["x", "1", "2", "3"]),
        ("ann,bob\ncy,di\n", {"no_header": "data"}, ["ann", "bob", "cy", "di"]),
        ("from,to\n#ai,#ml\n# A note\n#ml,data\n", {}, ["#ai", "#ml", "data"]),
        ('from\tto\n"Weird Al" Y\t5" disk\n', {}, ['"Weird Al" Y', '5" disk']),
        ('from,to\n"a\n# b",c\n', {}, ["a\n# b", "c"]),
        ("from,to\nZo\u00eb,a\nb,Zoe\u0308\n", {}, ["Zo\u00eb", "a", "b"]),
    ],
)
def test_no_edge_is_taken_for_a_header_or_a_comment(tmp_path, text, given, ids):
    assert load(tmp_path, text, **given).ids().tolist() == ids


@pytest.mark.parametrize(
    "header", [",age,x,z", "id,age,,", "Title,,,\n,age,x,z", "Name,People,,\nBy,me,,\nid,age,x,z"]
)
def test_a_header_with_gaps_is_no_title(tmp_path, header):
    data = load(tmp_path, PATH, nodes=header + "\na,1,p,q\nb,2,p,q\nc,3,p,q\n")
    assert (data.ids().tolist(), values(data.columns["age"])) == (list("abc"), [1, 2, 3])


def test_what_is_skipped_is_counted(tmp_path):
    text = notes(load(tmp_path, "My graph\n" + CLEAN + "#c,d,1\nTotal,,3\n"))
    assert all(part in text for part in ("1 line above the table", "1 comment line ", "totals in line 6"))


def column(tmp_path, cells, **given):
    nodes = "id;v\n" + "".join(f"{node};{cell}\n" for node, cell in zip("abc", cells.split("|"), strict=True))
    return values(load(tmp_path, PATH, nodes=nodes, **given).columns["v"])


@pytest.mark.parametrize(
    ("cells", "given", "expected"),
    [
        ("\u22121,5|(2)|3-", {}, [-1.5, -2, -3]),
        ("1\u00a0234,5|\uff11\uff12|5 %", {}, [1234.5, 12, 5]),
        ("1,234,567|1,234|7", {}, [1234567, 1234, 7]),
        ("1.234|2|3", {}, [1.234, 2, 3]),
        ("1,234|2|3", {"decimal": "comma"}, [1.234, 2, 3]),
        ("1,234|2|3", {"decimal": "point"}, [1234, 2, 3]),
        ("n/a|#DIV/0!|3", {}, [None, None, 3]),
        ("TRUE|no|", {}, [1, 0, None]),
        ("01234|99501|01234", {}, ["01234", "99501", "01234"]),
        ("1|2|1", {"categorical": "v"}, ["1", "2", "1"]),
        ("NA|EU|", {}, ["NA", "EU", ""]),
        ("Bern|BERN|Bern", {}, ["Bern"] * 3),
        ("Co|CO|Co", {}, ["Co", "CO", "Co"]),
        ("F|F|F", {}, ["F"] * 3),
    ],
)
def test_values_are_read_as_they_are_meant(tmp_path, cells, given, expected):
    assert column(tmp_path, cells, **given) == expected


def test_another_column_shows_the_decimal_mark(tmp_path):
    data = load(tmp_path, PATH, nodes="id;v;w\na;1.234;0,5\nb;2;1\nc;3;1\n")
    assert values(data.columns["v"]) == [1234, 2, 3]


@pytest.mark.parametrize(
    ("cells", "given"),
    [
        ("2024-01-31|2024-02-01T00:00:00Z|2024-02-01 01:00+01:00", {}),
        ("31/01/2024|01/02/2024|1/2/24", {}),
        ("1/31/2024|2/1/2024 12:00 AM|02/01/2024 00:00", {}),
        ("31.01.2024|01.02.2024|1.2.2024", {}),
        ("2024/01/31|2024/2/1|2024.02.01", {}),
        ("31 Jan 2024|February 1, 2024|01-Feb-24", {}),
    ],
)
def test_dates_in_any_spelling_are_the_same_times(tmp_path, cells, given):
    assert column(tmp_path, cells, **given) == [1706659200, 1706745600, 1706745600]


def test_what_could_be_read_two_ways_is_refused(tmp_path):
    with refused(r"line 2: 'v' is '1,234', which could be 1234 or 1.234.*--decimal"):
        column(tmp_path, "1,234|2|3")
    with refused(r"line 2: in 'v', '01/02/1970' could begin.*--date-order"):
        column(tmp_path, "01/02/1970||")
    assert column(tmp_path, "01/02/1970||", date_order="month-first") == [86400, None, None]
    assert column(tmp_path, "01/02/1970||", date_order="day-first")[0] == 31 * 86400
    with refused("'2024-02-30', which is not a date"):
        column(tmp_path, "2024-01-01|2024-01-02|2024-02-30")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("e.csv", b"from,to\na,\x81\n", "not text in UTF-8, UTF-16 or Windows-1252"),
        ("e.csv.gz", gzip.compress(PATH.encode())[:-9], "cut off"),
        ("e.parquet", b"PAR1", "not a Parquet file"),
        ("e.xlsx", b"PK", "not a workbook"),
        ("e.xls", b"", "not a workbook"),
        ("e.tar.gz", b"", "not in a format"),
        ("e.csv", b"1," * 300_000, "the limit is 100,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with refused(message):
        load_data(tmp_path / name)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "FREE_BYTES", 2**10)
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"\n" * 2**22))
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet", b" " * 2**22)
    for name in ("bomb.csv.gz", "bomb.xlsx"):
        with refused("unpacks to over"):
            load_data(tmp_path / name)
    pd.DataFrame(np.arange(2000).reshape(-1, 2)).to_csv(tmp_path / "fine.csv.gz", header=False, index=False)
    assert load_data(tmp_path / "fine.csv.gz").num_edges == 1000


def test_a_usual_header_that_is_also_an_edge_is_not_guessed(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("node1,node2\nnode0,node1\nnode2,node3\n")
    with refused("could be column names or values"):
        load_data(path)
    assert (load_data(path, header="data").num_edges, load_data(path, no_header="data").num_edges) == (2, 3)
