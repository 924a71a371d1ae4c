"""Whether pretraining helped, and which model is best, are answered apart."""

from dataclasses import replace

import numpy as np
import pytest

from graphssl import Results, Study
from graphssl.evaluation.comparison import compare_rows
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.predictions import FoldPredictions, Predictions
from graphssl.report.page import Page
from tests.paths import FIXTURE_FOLDER

FORMAT_1 = FIXTURE_FOLDER / "format-1"
ITEMS = np.arange(300)
TITLES = {"pretrained": "pretrained encoder", "scratch": "trained from scratch", "raw": "raw features"}


def results(truth, rows, mode="full", control="scratch"):
    """Each of the `rows` has a validation score and the classes that it predicts."""
    table = {
        name: {0: Predictions(validation, [FoldPredictions(truth, ITEMS, np.eye(3)[classes])])}
        for name, (validation, classes) in rows.items()
    }
    roles = {name: name if name in ("pretrained", "scratch", "untrained") else "baseline" for name in rows}
    found = compare_rows(
        table, Metric("accuracy", "classes"), roles=roles, control=control, seeded=(), splits_vary=False
    )
    scores = {"differences": found.differences, "verdict": found.verdict, "best_model": found.best_model}
    words = "data", "graph", mode, "accuracy", "logistic", "given", "transductive"
    return Results(*words, [0], [], found.rows, kept={"seed": 0}, titles=TITLES, roles=roles, **scores)


def scored(control="scratch", mode="full", **scores):
    """Each row has a validation score, and the share of the test items that it gets right."""
    rows = {name: (first, (ITEMS + (share * 300 <= ITEMS)) % 3) for name, (first, share) in scores.items()}
    return results(ITEMS % 3, rows, mode, control)


@pytest.mark.parametrize("flattered", [0.7, 0.95], ids=["as on the test part", "flattered by the best epoch"])
def test_losing_to_fingerprints_is_not_blamed_on_pretraining(flattered, tmp_path):
    found = scored(pretrained=(0.7, 0.7), scratch=(flattered, 0.7), fingerprints=(0.9, 0.9))
    assert (found.verdict.outcome, found.verdict.baseline) == ("no clear difference", "scratch")
    assert (found.best_model.outcome, found.best_model.baseline) == ("worse", "fingerprints")
    assert found.best_model.row == ("fingerprints" if flattered < 0.9 else "scratch")
    for text in (str(found), Page("fine-tuning", "data", "", "", found).html()):
        assert "Pretraining made no clear difference: +0.0 points against the same encoder trained from" in text
        assert "a baseline beats the model that is kept (pretrained encoder): -20.0 points" in text
        assert "Pretraining hurt" not in text
    (tmp_path / "results.json").write_text(found.to_json())
    assert Results.read(tmp_path / "results.json") == found


def test_pretraining_can_help_an_encoder_that_still_loses():
    found = scored("untrained", "linear", pretrained=(0.7, 0.7), untrained=(0.5, 0.5), raw=(0.9, 0.9))
    assert found.sentence.startswith("Pretraining helped: +20.0 points against the same encoder untrained")
    assert found.best_sentence.startswith("Best model on validation data: raw features. On test data a baseline")


def test_without_a_control_nothing_is_said_of_pretraining():
    found = scored(None, "scratch", scratch=(0.9, 0.9), untrained=(0.5, 0.5), raw=(0.6, 0.6))
    assert (found.verdict.question, found.verdict.baseline, found.best_model.outcome) == (
        "baselines",
        "raw",
        "better",
    )
    assert "retraining" not in str(found) + found.headline
    assert "cannot judge pretraining" in str(replace(found, tuned_before=True))


def test_overfitting_less_on_meaningless_labels_is_no_help():
    rng = np.random.default_rng(0)
    truth, guesses = (rng.choice(3, 300, p=[0.7, 0.2, 0.1]) for _ in range(2))
    found = results(truth, {"pretrained": (0.7, 0 * ITEMS), "scratch": (0.7, guesses)})
    assert found.differences["scratch"].low > 0
    assert found.verdict.outcome == "no clear difference"
    assert found.sentence.endswith("does not clearly beat a constant guess.")


@pytest.mark.parametrize(("kind", "path"), [(Results, "model-dot/results.json"), (Study, "study/study.json")])
def test_format_1_keeps_its_one_verdict(kind, path):
    found = kind.read(FORMAT_1 / path)
    assert (found.verdict.question, found.best_model.baseline) == ("baselines", found.verdict.baseline)
    assert found.roles.keys() == found.rows.keys() and found.title("raw") == "raw features"
    assert f'"sentence": "{found.sentence}"' in (FORMAT_1 / path).read_text()
    assert found.sentence in str(found)
