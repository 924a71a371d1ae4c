"""Runs the commands and the code that the manual shows, a page at a time, with training cut short."""

import re
import shlex
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
KNOWN_NAMES = re.compile(r"(?:--data |runs/|configs/\w+/)(cora|pubmed|mutag|ogbg-\w+)\b")


def shown(text):
    """Python blocks whole, and graphssl's commands one by one."""
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        commands = re.findall(r"^graphssl (.*)", block, re.MULTILINE)
        yield from [block] if language == "python" else (shlex.split(line, comments=True) for line in commands)


def shortened(words):
    """Of a flag that is given twice, the last counts."""
    if words[0] == "pretrain":
        return [*words, "--no-probe", *(["--epochs=3"] if "--resume" in words else ["--epochs=2", "--width=8"])]
    if words[0] == "finetune":
        return [*words, "--seeds=1", *["--epochs=2"] * ("full" in words)]
    brief = ["--seeds=1", "--epochs=1", "--width=8", "--no-scratch", "--no-budgets"]
    return [*words, *brief] if words[0] == "compare" else words


def write_shop(folder, labelled):
    folder.mkdir(exist_ok=True)
    graph, rng = nx.planted_partition_graph(2, 60, 0.15, 0.01, seed=labelled), np.random.default_rng(0)
    nx.to_pandas_edgelist(graph).to_csv(folder / "edges.csv", index=False)
    nodes = pd.DataFrame({"account": range(120), "amount": rng.normal(size=120), "fraud": np.arange(120) // 60})
    nodes.iloc[:, : 2 + labelled].to_csv(folder / "nodes.csv", index=False)


@pytest.mark.parametrize("page", [page for page in PAGES if any(shown(PAGES[page]))], ids=lambda page: page.name)
def test_what_a_page_shows_runs(page, tmp_path, monkeypatch, public, shared, capsys, forget):
    monkeypatch.chdir(tmp_path)
    for name in ("configs", "examples"):
        shutil.copytree(ROOT / name, name)
    write_shop(tmp_path, True)
    write_shop(tmp_path / "new", False)

    for step in shown(PAGES[page]):
        if isinstance(step, str):
            exec(compile(step, page.name, "exec"), {})
            continue
        for name in KNOWN_NAMES.findall(" ".join(step)):
            public(name)
            # A page may take for granted the pretraining that another shows.
            if f"--checkpoint runs/{name} " in " ".join(step) and not Path("runs", name).exists():
                assert main(shortened(["pretrain", "--data", name, "--out", f"runs/{name}"])) == 0
        for name in {"HIV.csv", "BBBP.csv"} & set(step):
            (whole,) = shared(".").glob(f"*/*/{name}")
            pd.read_csv(whole).sample(300, random_state=0).to_csv(name, index=False)
        assert main(shortened(step)) == 0, (step, capsys.readouterr().err)
        assert "--out" not in step or Path(step[step.index("--out") + 1]).exists()
        forget()


def test_links_between_pages_lead_somewhere():
    def anchors(text):
        return {
            re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in re.findall(r"(?m)^#+ (.*)", text)
        }

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", PAGES[page])]
    assert len(links) > 50
    for page, file, anchor in links:
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), (page.name, file)
        assert not anchor or anchor in anchors(PAGES[target.resolve()]), (page.name, file, anchor)
