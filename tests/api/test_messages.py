"""Messages name settings as keywords in Python and as flags in the terminal, and leave users' text alone."""

import ast
import re
import shlex

import networkx as nx
import pytest

import graphssl
from graphssl import InputError
from graphssl.api import finetuning
from graphssl.cli import main as entry
from graphssl.config.commands import command_text
from graphssl.errors import Interrupted, as_flags, keyword
from graphssl.report.page import Page
from tests.paths import ROOT

KEYWORD, FLAG = r"`[a-z_]+=[^`]*`", r"(?<![\w-])--[a-z][a-z-]*"


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (..., []),
        (True, []),
        (False, ["false"]),
        (-1, ["-1"]),
        (("a b", "it's"), ["a b", "it's"]),
        ("a `b=1` c", ["a `b=1` c"]),
    ],
    ids=["no value", "true", "false", "negative", "several", "backticks"],
)
def test_a_keyword_becomes_the_words_that_a_shell_would_pass(value, words):
    assert shlex.split(as_flags(keyword("id_column", value))) == ["--id-column", *words]


def test_a_value_that_looks_like_a_flag_is_joined_to_its_own():
    assert as_flags(keyword("ignore", ["-x", "y"])) == "--ignore=-x --ignore=y"
    assert command_text("pretrain", {"data": "a", "ignore": ["-x"]}) == "graphssl pretrain --data a --ignore=-x"


@pytest.mark.parametrize("name", ["`seed=1`", "it's `seed=1`"], ids=["single quotes", "double quotes"])
def test_quoted_text_is_never_a_keyword(name):
    error = InputError(f"The nodes' column {name!r} isn't there. Give `label=`, or the edges' `ignore='x'`.")
    assert (
        as_flags(str(error)) == f"The nodes' column {name!r} isn't there. Give --label, or the edges' --ignore x."
    )
    assert error.settings == ("label", "ignore")


def test_inspect_shows_each_form_and_the_data_as_it_is(tmp_path, capsys):
    graph = nx.relabel_nodes(nx.star_graph(11), {0: "`seed=1`"})
    nx.set_node_attributes(graph, {node: ["`lr=1`", "--lr"][row % 2] for row, node in enumerate(graph)}, "kind")
    nx.write_graphml(graph, path := tmp_path / "star.graphml")
    assert entry.main(["inspect", "--data", str(path)]) == 0
    terminal, python = (" ".join(text.split()) for text in (capsys.readouterr().out, str(graphssl.inspect(path))))
    assert "with --label now" in terminal and "add --hold-out-links." in terminal
    assert "with `label=` now" in python and "add `hold_out_links=True`." in python
    assert set(re.findall(KEYWORD, terminal)) == {"`seed=1`", "`lr=1`"}


def test_one_error_has_both_forms(capsys):
    with pytest.raises(InputError, match="`epochs=` cannot be 0") as caught:
        graphssl.pretrain(epochs=0)
    assert not re.search(FLAG, str(caught.value))
    assert entry.main(["pretrain", "--epochs", "0"]) == 2
    assert capsys.readouterr().err.startswith("error: --epochs cannot be '0'")


def test_the_page_of_a_command_shows_flags():
    page = Page("pretraining", "edges", "", "", gaps=["Give that with `data=`."])
    assert "Give that with --data." in page.html()


@pytest.mark.parametrize(
    ("interrupt", "ending"),
    [
        (Interrupted(command=["pretrain", "--resume", "--out", "a b"]), "--out 'a b' --plugin own.py"),
        (Interrupted(call="graphssl.pretrain(data, out='--resume')"), "out='--resume')"),
        (KeyboardInterrupt(), "Interrupted."),
    ],
    ids=["command", "call", "nothing to resume"],
)
def test_only_a_command_to_resume_gets_the_plugins(interrupt, ending, monkeypatch, tmp_path, capsys):
    def command(_):
        raise interrupt

    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").touch()
    monkeypatch.setitem(entry.COMMANDS, "pretrain", command)
    assert entry.main(["pretrain", "--plugin", "own.py"]) == 130
    assert capsys.readouterr().err.endswith(f"{ending}\n")


def test_the_encoder_flag_names_a_layer_beside_a_folder_of_that_name(monkeypatch, tmp_path):
    def stop(checkpoint, *_):
        raise InputError(f"The checkpoint is {checkpoint}.")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(finetuning, "run_finetuning", stop)
    (tmp_path / "gcn").mkdir()
    with pytest.raises(InputError, match="is gcn"):
        graphssl.finetune("gcn", mode="scratch")
    with pytest.raises(InputError, match="is None"):
        entry.COMMANDS["finetune"](["--encoder", "gcn", "--mode", "scratch"])
    assert [path.name for path in tmp_path.iterdir()] == ["gcn"]


def texts(path):
    """Yield the strings of a module that are not docstrings, with an X for each field of an f-string."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    skipped = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    skipped |= {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in skipped:
            yield node.value


def test_every_keyword_in_a_message_is_a_flag_and_no_help_shows_a_keyword(capsys):
    for name in entry.COMMANDS:
        with pytest.raises(SystemExit):
            entry.main([name, "--help"])
    flags = set(re.findall(FLAG, helps := capsys.readouterr().out))
    assert not re.findall(KEYWORD, helps)
    named = {
        (path.name, found)
        for path in (ROOT / "graphssl").rglob("*.py")
        for text in texts(path)
        for found in re.findall(r"`([a-z_]+)=[^`]*`", text)
    }
    assert len(named) > 50
    assert not {(file, name) for file, name in named if f"--{name.replace('_', '-')}" not in flags}
