"""Runs the commands and the code that the manual shows, a page at a time, with training cut short."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from sklearn.manifold import TSNE

import graphssl
from graphssl.cli.main import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {page: page.read_text(encoding="utf-8") for page in (*sorted(DOCS.rglob("*.md")), ROOT / "README.md")}
KNOWN_NAMES = re.compile(r"(?:--data |configs/\w+/)(cora|pubmed|mutag|ogbg-\w+)\b")
MOLECULES = {"HIV.csv": "molecules/HIV/HIV.csv", "BBBP.csv": "molecules/BBBP/BBBP.csv"}
TABLES = {name: f"relational/Formula1/{name}" for name in ("results.csv", "drivers.csv")}


def shown(text):
    """Yield Python blocks whole, and graphssl's commands one by one as tuples of words."""
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        commands = re.findall(r"^graphssl (.*)", block, re.MULTILINE)
        yield from [block] if language == "python" else (tuple(shlex.split(line)) for line in commands)


def out_of(command):
    return command[command.index("--out") + 1] if "--out" in command else None


def needs_public_data(page):
    commands = [step for step in shown(PAGES[page]) if isinstance(step, tuple)]
    return any(KNOWN_NAMES.search(" ".join(step)) or {*MOLECULES, *TABLES} & set(step) for step in commands)


WRITE_SHOP, *TUTORIAL_COMMANDS = shown(PAGES[DOCS / "get-started" / "tutorial.md"])
# Any page may take the tutorial's runs for granted.
TUTORIAL_RUNS = {out_of(step): step for step in TUTORIAL_COMMANDS if step[0] in ("pretrain", "finetune")}
RUNNABLE = [page for page in PAGES if any(shown(PAGES[page]))]


def shortened(words):
    """Add flags that make a command cheap. Of a flag that is given twice, the last counts."""
    if words[0] == "pretrain":
        return [*words, "--no-probe", *(["--epochs=3"] if "--resume" in words else ["--epochs=2", "--width=8"])]
    if words[0] == "finetune":
        return [*words, "--seeds=1", *["--epochs=2"] * ("full" in words)]
    brief = ["--seeds=1", "--epochs=1", "--width=8", "--no-scratch", "--no-budgets"]
    return [*words, *brief] if words[0] == "compare" else list(words)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Gives a folder with the tutorial's files, fewer accounts without labels in `new`, and what a clone has."""
    with chdir(folder := tmp_path_factory.mktemp("shop")):
        exec(WRITE_SHOP, {})
        Path("new").mkdir()
        edges, nodes = pd.read_csv("edges.csv"), pd.read_csv("nodes.csv").drop(columns="fraud")[100:]
        nodes.to_csv("new/nodes.csv", index=False)
        edges[edges.isin(set(nodes["account"])).all(axis=1)].to_csv("new/edges.csv", index=False)
    for name in ("configs", "examples"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def finished():
    """Gives a copy of the run of each training command so far, since several pages show the same ones."""
    return {}


@pytest.fixture
def follow(shop, finished, tmp_path, tmp_path_factory, monkeypatch, capsys, forget):
    """Gives a function that takes a page's steps in a new folder, as its reader would."""
    shutil.copytree(shop, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    # A report's map takes seconds to lay out, and the report's own tests look at it.
    monkeypatch.setattr(TSNE, "fit_transform", lambda _, embeddings: embeddings[:, :2])

    def run(step):
        is_code = isinstance(step, str)
        for name in re.findall(r'load\("(.*?)"', step) if is_code else step:
            if name in TUTORIAL_RUNS and name != (None if is_code else out_of(step)) and not Path(name).exists():
                run(TUTORIAL_RUNS[name])
        if is_code:
            exec(step, {})
        elif step in finished:
            shutil.copytree(finished[step], out_of(step))
        else:
            assert main(shortened(step)) == 0, (step, capsys.readouterr().err)
            assert not out_of(step) or Path(out_of(step)).exists()
            if step[0] in ("pretrain", "finetune", "compare") and out_of(step) and "--resume" not in step:
                finished[step] = shutil.copytree(out_of(step), tmp_path_factory.mktemp("finished") / "run")
        forget()

    def follow(page):
        for step in shown(PAGES[page]):
            run(step)

    return follow


@pytest.mark.parametrize("page", [page for page in RUNNABLE if not needs_public_data(page)], ids=lambda p: p.stem)
@pytest.mark.slow
def test_what_a_page_shows_runs(page, follow):
    follow(page)


@pytest.mark.parametrize("page", [page for page in RUNNABLE if needs_public_data(page)], ids=lambda p: p.stem)
def test_what_a_page_shows_on_public_data_runs(page, follow, public, shared):
    commands = [step for step in shown(PAGES[page]) if isinstance(step, tuple)]
    words = [word for command in commands for word in command]
    for name in KNOWN_NAMES.findall(" ".join(words)):
        public(name)
    for name in MOLECULES.keys() & words:
        pd.read_csv(shared(MOLECULES[name])).sample(300, random_state=0).to_csv(name, index=False)
    for name in TABLES.keys() & words:
        shutil.copy(shared(TABLES[name]), name)
    follow(page)


def test_links_between_pages_lead_somewhere():
    def anchors(text):
        return {
            re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in re.findall(r"(?m)^#+ (.*)", text)
        }

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", PAGES[page])]
    assert len(links) > 200
    for page, file, anchor in links:
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), (page.name, file)
        assert not anchor or anchor in anchors(PAGES[target.resolve()]), (page.name, file, anchor)


def test_the_paths_and_names_of_the_code_exist():
    guide = PAGES[DOCS / "how-it-works" / "architecture.md"]
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", guide + PAGES[DOCS / "how-to" / "development.md"])
    assert len(paths) > 50
    missing = {path for path in paths if not any((base / path).exists() for base in (ROOT, ROOT / "graphssl"))}
    assert missing <= {"site/"}
    source = "\n".join(file.read_text(encoding="utf-8") for file in (ROOT / "graphssl").rglob("*.py"))
    defined = set(re.findall(r"(?:def|class) (\w+)", source)) | {"name", "title"}
    assert set(re.findall(r"`(\w+)`", guide)) <= defined
    parts = {f"{folder.parent.name}/" for folder in ROOT.glob("graphssl/*/__init__.py")}
    assert parts <= set(paths)


def test_the_contents_list_every_page():
    listed = {DOCS / file for file in re.findall(r"\]\(([^)#]+)\)", PAGES[DOCS / "index.md"])}
    assert listed == set(DOCS.glob("*/*.md"))


def test_the_api_reference_has_every_public_name():
    documented = re.findall(r"(?m)^::: graphssl\.(\w+)$", PAGES[DOCS / "reference" / "api.md"])
    assert sorted(documented) == sorted([*graphssl.__all__, "extend"])
