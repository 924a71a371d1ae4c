"""Text as Windows saves it."""

import gzip

import pytest

from graphssl import load_data
from graphssl.data.readers.encoding import decode_text
from tests.tables import notes, values, weighted

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["", "é", "Ã,É\n", "1,5€\n2,£3\n", "±,°\n§,¶\n", "# coding: cp1252\né,“a”\n"])
def test_text_that_is_no_prose_comes_back(text, encoding):
    assert decode_text(text.encode(encoding), "file") == text


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("rows", [5_000, 3_000_000], ids=["small", "over 10 MB"])
def test_one_accent_far_into_a_file_decides(rows, encoding):
    text = "1,2\n" * rows + "Zoë,2\n" + "1,2\n" * 700
    assert decode_text(text.encode(encoding), "file")[4 * rows :].startswith("Zoë,2\n")


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_tables_in_different_encodings_join(tmp_path, encoding):
    (tmp_path / "edges.txt.gz").write_bytes(gzip.compress("from\tto\r\nZoë\tLéa\r\n".encode(encoding)))
    (tmp_path / "nodes.csv").write_bytes("id;price\r\nLéa;1,5 €\r\nZoë;2,5 €\r\n".encode("cp1252"))
    data = load_data(tmp_path)
    assert list(weighted(data)) == [("Léa", "Zoë")]
    assert values(data.columns["price"]) == [1.5, 2.5]
    assert notes(data).count("read as Windows-1252") == 1 + (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_mark(tmp_path, encoding):
    (tmp_path / "edges.txt").write_bytes("from\tto\r\nZoë\tŁukasz\r\n".encode(encoding))
    assert load_data(tmp_path / "edges.txt").ids().tolist() == ["Zoë", "Łukasz"]
