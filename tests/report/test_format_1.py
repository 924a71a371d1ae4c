"""Reports on models of format 1, which saved no predictions."""

import re

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

import graphssl
from graphssl.report import reporting
from tests.fixtures.write import model_data
from tests.paths import FIXTURE_FOLDER


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Return a function that gives the page of a fixture's model, without the slow map, and the model."""
    monkeypatch.setattr(reporting, "embedding_map", lambda *_: None)

    def write(name):
        folder = FIXTURE_FOLDER / "format-1" / f"model-{name}"
        page = graphssl.write_report(folder, model_data(name), out=tmp_path)
        return page.read_text("utf-8"), graphssl.load_model(folder)

    return write


def test_the_confusion_matrix_counts_the_models_test_predictions(report):
    page, model = report("probe")
    table = model.predict(model_data("probe"))
    tested = table["split"] == "test"
    expected = confusion_matrix(np.array(["x", "y"] * 20)[tested], table["prediction"][tested])
    assert list(map(int, re.findall(r"rgb\([^>]*>(\d+)</td>", page))) == expected.ravel().tolist()


def test_the_roc_curve_is_that_of_the_held_out_links(report):
    page, model = report("dot")
    table = model.predict(model_data("dot"), pairs="test")
    assert f"({100 * roc_auc_score(table['linked'], table['score']):.1f})</li>" in page


def test_a_model_that_learned_every_label_gets_no_plot_of_predictions(report):
    assert "There is no plot of the predictions. After folds" in report("values")[0]
