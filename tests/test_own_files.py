"""Files as analysts and chemists bring them, which were once misread or refused."""

import pandas as pd
import pytest

from graphssl import InputError, load_data
from graphssl.data.tables.pairs import read_pair_table
from graphssl.settings.reading import Reading
from tests.tables import load, notes, values, weighted

RING = "source,target\nann,bob\nbob,cy\ncy,ann\n"


def test_notes_count_in_the_singular(tmp_path):
    data = load(tmp_path, "source,target,Label\na,b,x\na,b,x\nb,b,x\n")
    assert repr(data) == "edges: 2 nodes, 1 edge"
    assert data.notes[1:] == (
        "edges.csv: 'Label' not used: a column named like an id or a label is no feature",
        "1 repeated edge merged",
        "1 self loop dropped (every layer adds its own)",
    )
