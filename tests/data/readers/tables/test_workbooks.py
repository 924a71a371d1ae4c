"""Workbooks: their formats, formulas, and which sheet is read."""

import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlwt
from odf import opendocument, table, text

from graphssl import load_data
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.readers.load import read_data
from tests.messages import refused
from tests.tables import values, weighted

EDGES = [["from", "to", "weight"], [1, 2, 0.5], [2, "007", 3]]
RIGHT = {("1", "2"): 0.5, ("007", "2"): 3}


def write(path, **sheets):
    if path.suffix == ".xls":
        book = xlwt.Workbook()
        for title, rows in sheets.items():
            sheet = book.add_sheet(title)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    style = xlwt.easyxf(
                        num_format_str="yyyy-mm-dd" if isinstance(cell, datetime.date) else "General"
                    )
                    sheet.write(row, column, cell, style)
        book.save(path)
        return path
    with pd.ExcelWriter(path, engine="odf" if path.suffix == ".ods" else "openpyxl") as book:
        for title, rows in sheets.items():
            pd.DataFrame(rows).to_excel(book, sheet_name=title, header=False, index=False)
    return path


def replace_in_sheet(path, old, new):
    with zipfile.ZipFile(path) as book:
        members = {name: book.read(name) for name in book.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(path, "w") as book:
        for name, content in members.items():
            book.writestr(name, content.replace(old, new))


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_every_format_gives_the_same_graph(tmp_path, suffix):
    days = [datetime.date(1970, 1, day) for day in (2, 3, 4)]
    nodes = [
        ["Our people", None],
        [None, None],
        ["id", "joined"],
        *map(list, zip([1, 2, "007"], days, strict=True)),
    ]
    data = load_data(write(tmp_path / f"net{suffix}", Nodes=nodes, Edges=EDGES), time_column="joined")
    assert weighted(data) == RIGHT
    assert data.times["node"].tolist() == [86400, 2 * 86400, 3 * 86400]


def test_long_numbers_and_errors_stay_as_they_are_stored(tmp_path):
    nodes = [["id", "size", "kind"], [2**53, "#DIV/0!", "#NAME?"], [2**53 + 2, 4, "a"]]
    path = write(tmp_path / "net.xlsx", Edges=[["from", "to"], [2**53, 2**53 + 2]], Nodes=nodes)
    replace_in_sheet(path, b"9007199254740994", b"9007199254740993")
    data = load_data(path)
    assert data.ids().tolist() == ["9007199254740992", "9007199254740993"]
    assert (values(data.columns["size"]), values(data.columns["kind"])) == ([None, 4], ["#NAME?", "a"])


def test_a_formula_without_a_value_is_named(tmp_path):
    path = write(tmp_path / "net.xlsx", Edges=[*EDGES, [1, 3, "=C2*4"]])
    with refused("cell C4 is a formula"):
        load_data(path)
    assert load_data(path, ignore="weight").num_edges == 3
    assert weighted(read_data(path, ReadOptions(), PreviousRun(format_1=True)))["1", "3"] == 1


@pytest.mark.parametrize("stored", [b"0", b"2"], ids=["as XlsxWriter does", "calculated"])
def test_only_a_calculated_value_is_read(tmp_path, stored):
    path = write(tmp_path / "net.xlsx", Edges=[*EDGES, [1, 3, "=C2*4"]])
    replace_in_sheet(path, b"</f>", b"</f><v>" + stored + b"</v>")
    with zipfile.ZipFile(path) as book:
        empty = b"<v />" if b"<v />" in book.read("xl/worksheets/sheet1.xml") else b"<v></v>"
    replace_in_sheet(path, empty, b"")
    if stored == b"0":
        with refused("cell C4 is a formula"):
            load_data(path)
    else:
        assert weighted(load_data(path))["1", "3"] == 2


def test_a_formula_in_a_row_of_totals_does_no_harm(tmp_path):
    assert (
        weighted(load_data(write(tmp_path / "net.xlsx", Edges=[*EDGES, ["Total", None, "=SUM(C2:C3)"]]))) == RIGHT
    )


def test_an_ods_formula_without_a_value_is_named(tmp_path):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Edges")
    for cells in (["from", "to", "weight"], ["a", "b", None]):
        sheet.addElement(row := table.TableRow())
        for cell in cells:
            row.addElement(
                element := table.TableCell(**({"valuetype": "string"} if cell else {"formula": "of:=1+1"}))
            )
            if cell:
                element.addElement(text.P(text=cell))
    book.spreadsheet.addElement(sheet)
    book.save(str(tmp_path / "net.ods"))
    with refused("cell C2 is a formula"):
        load_data(tmp_path / "net.ods")


@pytest.mark.parametrize("titles", [("Q1", "Q2"), ("Edges 2023", "Edges 2024")])
def test_a_sheet_is_not_guessed_among_several(tmp_path, titles):
    path = write(tmp_path / "net.xlsx", **{titles[0]: EDGES[:2], titles[1]: EDGES})
    with refused(f"'{titles[0]}', '{titles[1]}' of .* could each be --data"):
        load_data(path)
    assert weighted(read_data(path, ReadOptions(), PreviousRun(format_1=True))) == RIGHT


def test_empty_hidden_and_explanatory_sheets_are_no_rivals(tmp_path):
    rows = [["payer bank", "other bank"], ["a1", "b1"], ["b1", "c1"]]
    path = write(tmp_path / "net.xlsx", Notes=[["by", "Ann"]] * 9, Old=rows * 2, Data=rows, Sheet3=[])
    book = openpyxl.load_workbook(path)
    book["Old"].sheet_state = "hidden"
    book.save(path)
    assert list(weighted(load_data(path))) == [("a1", "b1"), ("b1", "c1")]


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "net.xlsx")
    with refused("spans 1,048,576 rows and 16,384 columns"):
        load_data(tmp_path / "net.xlsx")
