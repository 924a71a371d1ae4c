"""A warning keeps its kind wherever it goes, and a Python user sees it once."""

import copy

import pandas as pd

from graphssl import load_data
from graphssl.data.notes import Note, prefixed


def test_a_warning_keeps_its_kind_and_path_and_a_fact_stays_plain():
    note = copy.deepcopy(prefixed("a.csv", Note("2 rows rejected", "rejected-rows", "list.csv")))
    assert (note, note.kind, note.path) == ("a.csv: 2 rows rejected", "rejected-rows", "list.csv")
    assert not isinstance(prefixed("a.csv", "'y' is the label"), Note)


def test_only_warnings_are_logged_and_not_again_for_a_dataset(caplog):
    data = load_data(load_data(pd.DataFrame({"smiles": ["CCO", "C1CC", "CCN"]})))
    assert len(data.notes) > len(data.warnings) == 1
    assert [record.note.kind for record in caplog.records if record.levelname == "WARNING"] == ["rejected-rows"]
