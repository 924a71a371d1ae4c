"""A request knows what the user left unset, and gives that the defaults for the data and the method."""

import networkx as nx
import pytest

from graphssl.config.architecture import Architecture
from graphssl.config.finetuning import DEFAULTS, FinetuneRequest
from graphssl.config.methods import METHODS
from graphssl.config.pretraining import PretrainRequest
from graphssl.config.reading import ReadOptions, ReadRequest
from graphssl.config.study import StudyRequest
from graphssl.errors import as_flags
from graphssl.workflows.pretraining import prepare_pretraining
from tests.messages import refused


def test_a_value_that_equals_the_plain_default_still_wins_over_the_methods():
    plain, own = Architecture().width, METHODS["graphcl"].collection["width"]
    assert plain != own
    widths = [
        PretrainRequest.parse({"width": w}).resolve(collection=True).architecture.width for w in (plain, None)
    ]
    assert widths == [plain, own]


def test_settings_are_compared_only_once_the_defaults_are_known():
    # Three heads cannot share the plain width of 256, nor the default width of a collection.
    request = PretrainRequest.parse({"encoder": "gat", "heads": 3})
    assert request.updated(width=9).resolve(collection=True).architecture.heads == 3
    with refused("--heads 3 cannot share --width 32"):
        request.resolve(collection=True)


def test_keywords_win_over_a_config_and_that_over_the_tasks_defaults(tmp_path):
    (config := tmp_path / "config.yaml").write_text("task: graph\nmode: scratch\nepochs: 7\npatience: 2\n")
    settings = FinetuneRequest.parse({"epochs": "9"}, config).resolve(None, collection=True, features=1)
    assert (settings.tuning.epochs, settings.tuning.patience, settings.tuning.lr) == (9, 2, DEFAULTS["graph"]["lr"])


def test_only_what_is_set_replaces_recorded_reading_options():
    recorded = ReadOptions(label=("club",), bipartite=True, id_column="key")
    request = ReadRequest.parse({"label": [], "bipartite": False, "id_column": None})
    assert request.applied_to(recorded) == ReadOptions(label=("club",), id_column="key")


def test_a_study_hands_each_setting_to_the_runs_that_it_is_for():
    settings = {"task": "node", "epochs": 5, "tuning_epochs": 7, "width": 8, "temperature": 0.3, "seeds": 4}
    request = StudyRequest.parse(settings | {"metric": "f1", "label": "club"})
    shared = {"epochs": 5, "width": 8, "seed": 2, "hold_out_links": False}
    assert request.for_pretraining("dgi", 2).explicit_values() == shared | {"method": "dgi"}
    assert request.for_pretraining("graphcl", 2).resolve(collection=False).options.temperature == 0.3
    scoring = {"task": "node", "metric": "f1", "seed": 2}
    assert request.for_scoring(2).explicit_values() == scoring | {"mode": "linear"}
    from_scratch = scoring | {"mode": "scratch", "epochs": 7, "width": 8}
    assert request.for_scoring(2, scratch=True).explicit_values() == from_scratch


@pytest.mark.parametrize(("encoder", "warns"), [("gcn", True), ("gat", False)], ids=["gcn", "gat"])
def test_a_setting_without_effect_gets_a_warning(caplog, encoder, warns):
    prepare_pretraining(nx.path_graph(9), PretrainRequest.parse({"encoder": encoder, "heads": 2}))
    assert ("--heads has no effect without --encoder gat" in as_flags(caplog.text)) == warns
