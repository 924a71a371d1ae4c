"""The keywords that `help`, editors and type checkers see are those that the functions take."""

import inspect
import re
from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import pytest

import graphssl
from graphssl import extend
from graphssl.config.fields import fields_of
from graphssl.config.finetuning import GROUPS
from graphssl.config.groups import DataSettings
from graphssl.config.methods import METHODS
from graphssl.config.pretraining import pretrain_fields
from graphssl.config.reading import ReadOptions
from graphssl.config.study import study_fields
from tests.paths import ROOT

READING = fields_of([ReadOptions])
SPLIT = {"split": fields_of([DataSettings])["split"]}
SETTINGS = {
    "load_data": READING | SPLIT,
    "inspect": READING | SPLIT,
    "pretrain": pretrain_fields(),
    "finetune": fields_of(GROUPS),
    "compare": study_fields(),
    "write_report": READING,
}
NOT_SETTINGS = {"source", "folder", "data", "out", "config", "resume", "tensorboard"}


def keywords(function):
    """Return the types of the named and of the unpacked keywords that stand for settings."""
    hints = get_type_hints(function)
    *named, rest = inspect.signature(function).parameters
    (typed_dict,) = get_args(hints[rest])
    further = get_type_hints(typed_dict)
    assert not set(named) & set(further)
    return {name: hints[name] for name in named if name not in NOT_SETTINGS and name[:3] != "on_"} | further


def options_of_further_methods():
    """A new method's folder is all that it needs, so its own options may be left untyped."""
    typed = ["bgrl", "cca-ssg", "context", "dgi", "graphcl", "graphmae", "masked-edge", "masked-feature"]
    every, known = (fields_of(METHODS[name].options for name in names) for names in (METHODS, typed))
    return every.keys() - known.keys()


def members(annotation):
    """Return the plain types and the literal values in an annotation, and `Sequence` if it takes several."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return set(parts)
    if origin is Annotated:
        return members(parts[0])
    if origin in (tuple, Sequence):
        return {Sequence} | members(parts[0])
    if origin in (Union, UnionType):
        return set().union(*map(members, parts))
    return {origin or annotation} - {NoneType}


@pytest.mark.parametrize("name", SETTINGS)
def test_the_keywords_are_the_settings_with_their_types_and_choices(name):
    found, fields = keywords(getattr(graphssl, name)), SETTINGS[name]
    assert set(fields) - {"data"} - options_of_further_methods() <= set(found) <= set(fields) - {"data"}
    for keyword, annotation in found.items():
        declared, taken = members(annotation), members(fields[keyword].annotation)
        takes_more = keyword in ("checkpoint", "unlabelled") or (name, keyword) == ("finetune", "encoder")
        assert declared > taken if takes_more else declared == taken, keyword


@pytest.mark.parametrize("name", ["load_data", "inspect", "pretrain", "finetune", "compare"])
def test_each_named_keyword_reaches_the_checks(name, tmp_path):
    function, fields = getattr(graphssl, name), SETTINGS[name]
    required = {"compare": {"out": tmp_path}, "finetune": {"mode": "scratch"}}.get(name, {})
    for keyword in inspect.signature(function).parameters.keys() & fields.keys() - {"data"}:
        wrong = "nowhere.csv" if members(fields[keyword].annotation) == {Any} else [[{}]]
        with pytest.raises(graphssl.InputError, match=keyword):
            function(**required | {keyword: wrong})


@pytest.mark.parametrize(
    "function",
    [
        *(getattr(graphssl, name) for name in SETTINGS),
        extend.register_method,
        extend.register_layer,
        extend.register_augmentation,
    ],
    ids=lambda function: function.__name__,
)
def test_the_docstring_explains_every_argument(function):
    text = inspect.getdoc(function)
    arguments = text.partition("Args:")[2].partition("Returns:")[0]
    assert re.findall(r"(?m)^    \**(\w+): ", arguments) == list(inspect.signature(function).parameters)
    assert re.findall(r"(?m)^(\w+):$", text) == ["Args", "Returns", "Raises", "Example"]


PROGRAM = """
import graphssl

data = graphssl.load_data("edges.csv", label="fraud", time_column="date")
encoder = graphssl.pretrain(data, "graphcl", epochs=5, augment=["subgraph"], temperature=0.5, norm="batch")
graphssl.finetune(encoder, data, mode="full", head="mlp")
graphssl.compare(data, ["dgi"], out="study", no_scratch=True)
graphssl.load_data("edges.csv", time_colum="date")  # wrong
graphssl.inspect(data, bipartite="yes")  # wrong
graphssl.pretrain(data, epohcs=5)  # wrong
graphssl.pretrain(data, epochs="5")  # wrong
graphssl.pretrain(data, norm="bacth")  # wrong
graphssl.finetune(encoder, head_width=0.5)  # wrong
graphssl.compare(data, out="study", hold_out_links=True)  # wrong
graphssl.write_report("study", id_colum="id")  # wrong
graphssl.load_model("model").predict(id_colum="id")  # wrong
graphssl.pretrian(data)  # wrong
"""


@pytest.mark.slow
def test_mypy_catches_a_misspelt_keyword_and_a_wrong_type(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    (tmp_path / "program.py").write_text(PROGRAM)
    # Other packages are skipped, since checking them takes a minute.
    options = ["--config-file=", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    report = mypy.run([*options, f"--cache-dir={tmp_path}", str(tmp_path / "program.py")])[0]
    wrong = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"program.py:(\d+): error", report))) == wrong, report
