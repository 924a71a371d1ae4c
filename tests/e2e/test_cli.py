import json
import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import yaml

import graphssl
from graphssl.cli.flags import Parser
from graphssl.cli.hosts import Hosts
from graphssl.cli.main import COMMANDS, main
from graphssl.config.fields import fields_of
from graphssl.config.finetuning import GROUPS
from graphssl.config.inference import EmbedSettings, PredictSettings
from graphssl.config.methods import METHODS
from graphssl.config.pretraining import SHARED_GROUPS, PretrainRequest, pretrain_fields
from graphssl.config.reading import ReadOptions
from graphssl.config.study import ReportSettings, study_fields
from graphssl.workflows.pretraining import prepare_pretraining
from tests.graphs import SMALL_FLAGS, assert_same
from tests.paths import ROOT


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


@pytest.mark.slow
def test_the_default_command_beats_the_untrained_encoder(tmp_path):
    command = [sys.executable, ROOT / "pretrain.py", "--method", "graphcl"]
    optimised = os.environ | {"XLA_FLAGS": "", "JAX_DISABLE_MOST_OPTIMIZATIONS": "0"}
    done = subprocess.run(command, cwd=tmp_path, env=optimised, capture_output=True, text=True, check=True)
    (folder,) = (tmp_path / "runs").iterdir()
    rows = json.loads((folder / "results.json").read_text())["rows"]
    assert rows["pretrained"]["mean"] > rows["untrained"]["mean"] + 0.02
    assert re.search(rf"pretrained encoder +[\d.]+ +{100 * rows['pretrained']['mean']:.1f}", done.stdout)
    assert "Pretraining helped: +" in done.stdout
    assert "Epoch" not in done.stderr


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(tmp_path, tu_folder):
    leader, follower = pty.openpty()
    command = [sys.executable, ROOT / "pretrain.py", "--data", tu_folder, *SMALL_FLAGS, "--no-probe"]
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, stderr=follower, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(follower)
        try:
            while chunk := os.read(leader, 4096):
                shown += chunk
        except OSError:  # How Linux ends a terminal's output.
            os.close(leader)
    assert process.returncode == 0
    assert re.search(rb"4/4.*loss \d", shown)


def test_a_config_repeats_its_run_from_any_folder(run, tu_folder, monkeypatch):
    relative = os.path.relpath(tu_folder)
    assert run("pretrain", "--data", relative, *SMALL_FLAGS, "--seed", 3, "--no-probe", "--out", "a/one")[0] == 0
    monkeypatch.chdir("a")
    assert run("pretrain", "--config", "one/config.yaml", "--out", "two")[0] == 0
    config = yaml.safe_load(Path("one/config.yaml").read_text())
    assert config == yaml.safe_load(Path("two/config.yaml").read_text())
    assert set(config) == set(fields_of([*SHARED_GROUPS, METHODS["graphcl"].options]))
    assert (config["sampler"], config["seed"]) == ("full", 3)
    assert_same(graphssl.load("one").embed(), graphssl.load("two").embed())


def test_flags_win_over_the_config_and_it_over_the_defaults(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_bytes(b"\xef\xbb\xbfmethod: DGI\r\nlr: 1e-2\r\nweight-decay: 1e-5\r\nwidth: 7\r\n")
    settings = PretrainRequest.parse({"width": np.int64(9), "dropout": ".5"}, config).resolve(collection=False)
    assert (settings.method, settings.run.lr, settings.run.weight_decay) == ("dgi", 0.01, 1e-5)
    assert (settings.architecture.width, settings.architecture.dropout, settings.architecture.depth) == (
        9,
        0.5,
        1,
    )


@pytest.mark.parametrize(
    ("data", "flags", "encoder"),
    [
        (nx.path_graph(9), {}, "appnp"),
        (nx.convert_node_labels_to_integers(nx.path_graph("abcdefghi"), label_attribute="code"), {}, "appnp"),
        (nx.path_graph(9), {"width": 8}, "appnp"),
        (nx.path_graph(9), {"sampler": "saint"}, "appnp"),
        (nx.path_graph(9), {"depth": 2}, "gcn"),
        (nx.path_graph(9), {"fan_out": [3, 3]}, "gcn"),
        (nx.path_graph(9), {"node_features": "identity"}, "gcn"),
        (nx.star_graph(50_000), {}, "gcn"),
        (nx.random_geometric_graph(9, 0.9, seed=0), {}, "gcn"),
        ([nx.path_graph(9), nx.path_graph(4)], {}, "gin"),
    ],
    ids=["bare", "ids", "width", "sampler", "depth", "fan-out", "identity", "large", "features", "collection"],
)
def test_nodes_with_only_degrees_get_an_encoder_that_reaches_far(data, flags, encoder):
    assert prepare_pretraining(data, PretrainRequest.parse(flags))[1].architecture.encoder == encoder


@pytest.mark.parametrize(
    "config", sorted(ROOT.glob("configs/*/*.yaml")), ids=lambda path: path.parent.name + path.stem
)
def test_every_recipe_resolves(config):
    settings = PretrainRequest.parse({}, config).resolve(collection=False)
    assert (settings.method, settings.data.data) == (config.parent.name, config.stem)


def test_embed_writes_ids_and_rows_without_pickle(run, run_folder):
    encoder = graphssl.load(run_folder)
    assert run("embed", "--checkpoint", run_folder)[0] == 0
    assert run("embed", "--checkpoint", run_folder, "--level", "node", "--out", "deep/nodes.npz")[0] == 0
    for file, level in (("vectors.npz", "graph"), ("deep/nodes.npz", "node")):
        saved = np.load(file, allow_pickle=False)
        assert_same(saved["embeddings"], encoder.embed(level=level))
        assert saved["ids"].tolist() == [str(row + 1) for row in range(len(saved["embeddings"]))]


def test_finetune_writes_results_that_its_config_repeats(run, run_folder):
    flags = [
        "--task",
        "graph",
        "--mode",
        "linear",
        "--probe",
        "svm",
        "--metric",
        "roc-auc",
        "--split",
        "folds:3",
    ]
    code, out, _ = run("finetune", "--checkpoint", run_folder, *flags, "--seeds", 2, "--out", "one")
    assert code == 0
    assert all(row in out for row in ("pretrained encoder", "untrained encoder", "raw features", "propagated"))
    results = json.loads(Path("one/results.json").read_text())
    assert (results["format_version"], results["metric"], results["split"]) == (2, "roc-auc", "folds:3")
    assert set(results["rows"]["raw"]) == {"mean", "std", "values", "validation"}
    assert run("finetune", "--config", "one/config.yaml")[0] == 0
    (again,) = Path("runs").glob("*/results.json")
    assert json.loads(again.read_text())["rows"]["raw"] == results["rows"]["raw"]


def test_a_split_given_to_pretraining_is_recorded_and_used(run, tu_folder):
    flags = ["--data", tu_folder, *SMALL_FLAGS, "--split", "random:0.5,0.25", "--out", "run"]
    assert "split random:0.5,0.25" in run("pretrain", *flags)[1]
    assert json.loads(Path("run/encoder.json").read_text())["schema"]["fitted_on"] == "all"


def test_ignoring_the_only_feature_leaves_degrees(run, tu_folder):
    flags = ["--data", tu_folder, *SMALL_FLAGS, "--ignore", "node_labels", "--no-probe", "--out", "run"]
    assert "one-hot degrees" in run("pretrain", *flags)[1]
    assert run("embed", "--checkpoint", "run")[::2] == (0, "")


def test_divergence_is_a_message(run, tu_folder):
    code, _, errors = run("pretrain", "--data", tu_folder, *SMALL_FLAGS, "--lr", "1e37", "--out", "run")
    assert code == 1
    assert re.fullmatch(r"error: .*stopped being finite in epoch 1.*lower --lr\.\n", errors)
    assert not Path("run/encoder.json").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("pretrian", "Did you mean 'pretrain'"),
        ("pretrain --epoch 3", "Did you mean '--epochs'"),
        ("pretrain --epochs", "expected one argument"),
        ("pretrain cora", "belongs to no flag"),
        ("pretrain --method grapcl", "Did you mean 'graphcl'"),
        ("pretrain --augment nodedrop", "Did you mean 'node-drop'"),
        ("pretrain --epochs 0", "--epochs cannot be '0'"),
        ("pretrain --epochs 2.5", "--epochs cannot be"),
        ("pretrain --lr nan", "--lr cannot be"),
        ("pretrain --data {data} --augment-rate 0.1 0.2 0.3", "3 rates"),
        ("pretrain --data {data} --method dgi --temperature 1", "no meaning for --method dgi"),
        ("pretrain --data {data} --encoder gat --width 30", "--heads 4 cannot share --width 30"),
        ("pretrain --plugin nowhere.py", "not a Python file"),
        ("pretrain --data {data} --ignore node_label", "Did you mean 'node_labels'"),
        ("pretrain --data {data} --split folds", "Unknown --split"),
        ("pretrain --data {data} --split given", "no split of its own"),
        ("pretrain --data nowhere/cora", "no file, folder or known data set"),
        ("pretrain --config missing.yaml", "Cannot read the config"),
        ("pretrain --config typo.yaml", "In typo.yaml: Unknown setting 'widht'. Did you mean 'width'"),
        ("pretrain --config broken.yaml", "not valid YAML"),
        ("pretrain --config code.yaml", "not valid YAML"),
        ("pretrain --out {run}", "already holds a run.*--resume"),
        ("pretrain --out typo.yaml/run", "is a file"),
        ("pretrain --resume", "needs the run's folder"),
        ("pretrain --resume --out nowhere", "no run to resume"),
        ("finetune", "Give --checkpoint"),
        ("finetune --checkpoint nowhere", "no checkpoint at nowhere"),
        ("finetune --checkpoint {run} --out {run}", "already holds a run"),
        ("finetune --checkpoint {run} --data digits", "needs the feature 'node_labels'"),
        ("finetune --checkpoint {run} --metric rocauc", "Did you mean 'roc-auc'"),
        ("finetune --checkpoint {run} --metric rmse", "cannot score classes.*--label-type"),
        ("finetune --checkpoint {run} --mode full --width 99", "The checkpoint fixes --width"),
        ("finetune --checkpoint {run} --dropout 0.3", "fixes --dropout. Use --mode full"),
        ("finetune --checkpoint {run} --probe svm --epochs 3", "no meaning for --probe svm"),
        ("finetune --checkpoint {run} --negative-ratio 3", "Use --task link"),
        ("finetune --checkpoint {run} --head dot", "Use linear or mlp"),
        ("finetune --checkpoint {run} --curriculum distance", "no meaning for graphs"),
        ("finetune --checkpoint {run} --positive-class 7", "Unknown positive class '7'"),
        ("finetune --checkpoint {run} --split time:0.5,0.2", "finds no time"),
        ("finetune --checkpoint {run} --split scaffold", "needs labelled molecules"),
        ("finetune --checkpoint {run} --task link --out new", "saw links.*pretrain --config .* --hold-out-links"),
        ("finetune --checkpoint {run} --task link --split folds:3", "cannot split links"),
        ("finetune --checkpoint {run} --inductive", "would not be inductive.*--inductive --split random"),
        ("finetune --resume", "needs the run's folder"),
        ("finetune --resume --out nowhere", "no run to resume"),
        ("pretrain --data {data} --inductive", "needs one test part"),
        ("predict", "Give --model"),
        ("predict --model {run}", "an encoder without a head"),
        ("predict --model {run} --out taken.npz", "never overwritten"),
        ("embed --checkpoint {run} --out taken.npz", "never overwritten"),
        ("embed --checkpoint {run} --out vectors.txt", r"End the name in \.npz"),
    ],
)
def test_a_mistake_gets_one_message_and_touches_no_file(run, tmp_path, run_folder, tu_folder, command, message):
    def snapshot():
        files = [file for folder in (tmp_path, run_folder) for file in folder.rglob("*") if file.is_file()]
        return {file: file.read_bytes() for file in files}

    Path("typo.yaml").write_text("widht: 3")
    Path("broken.yaml").write_text("width: [3")
    Path("code.yaml").write_text("width: !!python/object/apply:os.getpid []")
    Path("taken.npz").write_text("mine")
    before = snapshot()
    code, _, errors = run(*(word.format(data=tu_folder, run=run_folder) for word in command.split()))
    assert code == 2
    assert re.fullmatch(rf"error: .*{message}.*\n", errors)
    assert snapshot() == before


def test_control_characters_in_names_stay_text(run):
    Path("a\x1b[2Jb").mkdir()
    assert r"a\x1b[2Jb holds no data set" in run("pretrain", "--data", "a\x1b[2Jb")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["--help"], *([name, "--help"] for name in COMMANDS), ["pretrain", "--oops"]], ids=" ".join
)
def test_help_and_mistyped_flags_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "graphssl", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert "usage: graphssl" in done.stdout or "Unknown flag '--oops'" in done.stderr
    assert not re.search(r"\| +(jax|numpy)$", done.stderr, re.MULTILINE)


@pytest.mark.slow
def test_pretraining_loads_no_library_that_only_scoring_needs():
    code = "import sys, graphssl; graphssl.pretrain; print(*{'sklearn', 'matplotlib', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=ROOT, check=True).stdout == b"\n"


def test_a_repeated_flag_adds_its_values():
    parser = Parser("pretrain", None)
    parser.add_group("reading", ReadOptions)
    assert parser.typed(["--ignore", "a", "b", "--ignore", "c"]) == {"ignore": ["a", "b", "c"]}


def test_the_public_names_load():
    assert [getattr(graphssl, name).__name__ for name in graphssl.__all__] == graphssl.__all__


def test_the_docs_name_every_flag_and_use_no_other():
    flags = {
        f"--{name.replace('_', '-')}"
        for name in pretrain_fields()
        | study_fields()
        | fields_of([*GROUPS, EmbedSettings, PredictSettings, ReportSettings, Hosts])
    }
    flags |= {"--out", "--config", "--resume", "--help", "--plugin"}
    pages = [page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))]
    assert flags <= set(re.findall(r"--[a-z-]+", "".join(pages)))
    commands = re.findall(r"^(?:graphssl|python (?:pretrain|finetune)\.py) .*", "\n".join(pages), re.MULTILINE)
    assert commands
    assert {word for line in commands for word in shlex.split(line, comments=True) if word[:2] == "--"} <= flags
