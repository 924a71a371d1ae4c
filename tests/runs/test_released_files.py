"""Studies, unfinished runs and runs on users' tables, as the release of format 1 wrote them."""

import json
import shutil

import numpy as np
import pytest

import graphssl
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.readers.load import read_data
from tests.fixtures.write_format_1 import RECORDED_AT, flags, write_tables
from tests.paths import FIXTURE_FOLDER

RELEASED = FIXTURE_FOLDER / "format-1"
READINGS = json.loads((RELEASED / "readings.json").read_text())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("tables"))


@pytest.fixture
def released(inputs, tmp_path):
    """Return a function that copies a released folder, so that its recorded paths lead to these tables."""

    def copy(name):
        folder = shutil.copytree(RELEASED / name, tmp_path / name)
        for path in [*folder.rglob("*.json"), *folder.rglob("config.yaml")]:
            path.write_text(path.read_text().replace(str(RECORDED_AT), str(inputs["plain"]["source"].parent)))
        return folder

    return copy


@pytest.mark.parametrize("name", READINGS)
def test_the_rules_of_format_1_give_the_graph_that_it_saw(inputs, name):
    keywords = inputs[name]
    reading = ReadOptions(nodes=keywords.get("nodes"), label=("club",) * ("label" in keywords))
    data = read_data(keywords["source"], reading, PreviousRun(format_1=True))
    assert {"fingerprint": data.fingerprint(), "ids": " ".join(data.ids())} == READINGS[name]


@pytest.mark.parametrize("name", ["values", "visits"])
def test_an_encoder_gives_the_same_vectors_on_its_own_tables(released, name):
    found = graphssl.load(released(f"tables-{name}")).embed()
    np.testing.assert_allclose(found, np.load(RELEASED / f"tables-{name}" / "expected.npy"), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["values", "visits"])
@pytest.mark.parametrize("place", ["recorded", "moved", "loaded"])
def test_a_model_gives_the_same_predictions_on_its_own_tables(released, inputs, name, place):
    folder, pairs = RELEASED / f"tables-{name}-model", "test" if name == "visits" else None
    if place == "recorded":
        table = graphssl.load_model(released(folder.name)).predict(pairs=pairs)
    elif place == "moved":
        table = graphssl.load_model(folder).predict(**flags(inputs[name]), pairs=pairs)
    else:
        data = graphssl.load_data(**inputs[name], **({"unlabelled": ["-1"]} if name == "values" else {}))
        table = graphssl.load_model(folder).predict(data, pairs=pairs)
    for column, expected in np.load(folder / "expected.npz").items():
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(table[column], expected, rtol=1e-4, atol=1e-5)
        else:
            np.testing.assert_array_equal(table[column], expected)


@pytest.mark.parametrize("name", ["values", "visits"])
def test_a_pretraining_goes_on_with_the_inputs_that_it_began_with(released, name):
    folder, epochs = released(f"tables-{name}"), []
    before = graphssl.load(folder).manifest.schema
    for file in folder.glob("encoder.*"):  # As after a kill.
        file.unlink()
    for last in (4, 5):
        encoder = graphssl.pretrain(
            out=folder, resume=True, epochs=last, on_epoch=lambda row, _: epochs.append(row)
        )
        assert encoder.manifest.schema == before
    assert [row["epoch"] for row in epochs] == [4, 5]
    assert len(graphssl.load(folder).embed()) == len(READINGS[name]["ids"].split())


def test_no_new_model_is_made_of_a_misread_graph(released):
    with pytest.raises(graphssl.InputError, match="Pretrain again"):
        graphssl.finetune(released("tables-visits"), epochs=1)


def test_an_unfinished_fine_tuning_ends_with_the_scores_that_it_would_have_had(released):
    folder, epochs = released("unfinished"), []
    results = graphssl.finetune(out=folder, resume=True, on_epoch=lambda row, _: epochs.append(row["epoch"]))
    assert epochs[:2] == [5, 6]
    for name, row in json.loads((RELEASED / "unfinished" / "expected.json").read_text())["rows"].items():
        assert results.rows[name].mean == pytest.approx(row["mean"], abs=1e-3), name


def test_a_study_opens_and_takes_another_method(released):
    folder = released("study")
    before = graphssl.Study.read(folder / "study.json")
    assert before.best == "dgi"
    after = graphssl.compare(out=folder, resume=True, methods=["dgi", "cca-ssg"])
    assert after.rows["dgi"] == before.rows["dgi"]
    assert after.budgets[0].rows["dgi"] == before.budgets[0].rows["dgi"]
    assert "cca-ssg" in after.rows
    assert "cca-ssg" in (folder / "report.html").read_text(encoding="utf-8")
