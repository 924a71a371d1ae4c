"""No command replaces or removes a file that is not its own unchanged output."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphssl
from graphssl import InputError
from graphssl.cli.main import main
from graphssl.report import export, reporting
from graphssl.runs import folder
from graphssl.runs.lifecycle import Run, RunKind
from graphssl.runtime import files, outputs, run_files
from tests.paths import FIXTURE_FOLDER

RELEASED = FIXTURE_FOLDER / "format-1"
TABLES = [f"tables/{stem}.{ending}" for stem in ("scores", "budgets") for ending in ("csv", "md", "tex")]
MINE = b"source,target\na,b\n"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, content=MINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@pytest.fixture
def model(tmp_path):
    """A fine-tuning without a report."""
    return shutil.copytree(RELEASED / "model-values", tmp_path / "model")


@pytest.fixture(scope="module")
def reported_once(tmp_path_factory):
    folder = shutil.copytree(RELEASED / "model-values", tmp_path_factory.mktemp("reported") / "model")
    return graphssl.write_report(folder, tensorboard=True).parent


@pytest.fixture
def reported(reported_once, tmp_path):
    return shutil.copytree(reported_once, tmp_path / "model")


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr(reporting, "Page", lambda *_: pytest.fail("The work on the report began."))


@pytest.mark.parametrize("name", ["report.html", *TABLES[:3], "tables", "tensorboard"])
def test_a_users_file_stops_a_report_before_any_work(model, no_work, capsys, name):
    put(model / name)
    before = contents(model)
    assert main(["report", str(model), "--tensorboard"]) == 2
    assert f"{model / name} " in (message := capsys.readouterr().err) and "--out" in message
    assert contents(model) == before


@pytest.mark.parametrize("name", ["report.html", "tables/scores.tex"])
def test_a_report_that_was_edited_is_not_replaced(reported, no_work, name):
    put(reported / name, (reported / name).read_bytes() + b"% my note\n")
    before = contents(reported)
    with pytest.raises(InputError, match="has changed since graphssl wrote it"):
        graphssl.write_report(reported)
    assert contents(reported) == before


@pytest.mark.parametrize("target", ["missing", "report.html"])
def test_a_link_is_not_replaced(reported, no_work, tmp_path, target):
    (reported / "report.html").rename(tmp_path / "report.html")
    (reported / "report.html").symlink_to(tmp_path / target)
    with pytest.raises(InputError, match="never overwritten"):
        graphssl.write_report(reported)


def test_out_is_the_way_round(model, tmp_path):
    put(model / "tables" / "scores.csv")
    before = contents(model)
    assert main(["report", str(model), "--out", str(tmp_path / "new" / "report")]) == 0
    assert contents(model) == before
    assert {"report.html", *TABLES[:3]} <= contents(tmp_path / "new" / "report").keys()


def test_a_file_that_appears_during_the_work_is_not_replaced(model, monkeypatch):
    monkeypatch.setattr(reporting, "training_plots", lambda *_: put(model / "tables" / "scores.md") or [])
    with pytest.raises(InputError, match="was not written by graphssl"):
        graphssl.write_report(model)
    assert contents(model / "tables") == {"scores.md": MINE}
    assert not (model / "report.html").exists()


def test_a_new_report_replaces_the_last_and_leaves_other_files(reported):
    events, page = list(reported.glob("tensorboard/*/*")), (reported / "report.html").read_bytes()
    others = [reported / "tables" / "budgets.csv", events[0].with_name("events.out.tfevents.1.mine")]
    for path in others:
        put(path)
    results = json.loads((reported / "results.json").read_text())
    (reported / "results.json").write_text(json.dumps(results | {"data": "renamed"}))
    graphssl.write_report(reported, tensorboard=True)
    assert (reported / "report.html").read_bytes() != page
    assert "renamed" in (reported / "tables" / "scores.csv").read_text()
    assert [path.read_bytes() for path in others] == [MINE, MINE]
    assert len(list(reported.glob("tensorboard/*/*"))) == len(events) + 1
    assert not (reported / "earlier-report").exists()


def test_a_report_without_checksums_is_renewed_and_nothing_of_it_is_lost(tmp_path):
    folder = shutil.copytree(RELEASED / "study", tmp_path / "study")
    for name in ("report.html", *TABLES):
        put(folder / name, (folder / name).read_bytes() + b"my note\n")
    before = contents(folder)
    graphssl.write_report(folder)
    assert contents(folder / "earlier-report") == {name: before[name] for name in ("report.html", *TABLES)}
    assert not any(b"my note" in (folder / name).read_bytes() for name in ("report.html", *TABLES))


def test_a_record_of_checksums_cannot_name_a_file_outside_its_folder(reported, tmp_path):
    record = json.loads((reported / outputs.RECORD).read_text())
    shutil.copy(reported / "report.html", tmp_path / "outside")
    (reported / outputs.RECORD).write_text(json.dumps(record | {"tables/../../outside": record["report.html"]}))
    graphssl.write_report(reported)
    assert (tmp_path / "outside").exists()


def test_outputs_are_still_known_after_a_crash_between_two_of_them(tmp_path, monkeypatch):
    def write(content):
        outputs.write_own(tmp_path, {"a": content, "b": content}, "", lambda *_: False)

    write(b"1")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        replacing = files.replacing
        patch.setattr(files, "replacing", lambda path: 1 / 0 if path.name == "b" else replacing(path))
        write(b"2")
    assert [(tmp_path / name).read_bytes() for name in "ab"] == [b"2", b"1"]
    write(b"3")
    assert [(tmp_path / name).read_bytes() for name in "ab"] == [b"3", b"3"]


@pytest.mark.parametrize("name", ["results.json", "metrics.jsonl", "encoder.json", "head.json"])
def test_resuming_does_not_replace_a_users_file(tmp_path, name):
    folder = shutil.copytree(RELEASED / "gcn", tmp_path / "run")
    put(folder / name, b'{"mine": 1}\n')
    before = contents(folder)
    with pytest.raises(InputError, match=f"{name} was not written by graphssl"):
        graphssl.pretrain(out=folder, resume=True, epochs=9)
    assert contents(folder) == before


def test_resuming_a_study_does_not_begin_if_its_report_is_in_the_way(tmp_path):
    folder = shutil.copytree(RELEASED / "study", tmp_path / "study")
    put(folder / "tables" / "budgets.csv")
    before = contents(folder)
    with pytest.raises(InputError, match=r"budgets\.csv was not written by graphssl"):
        graphssl.compare(out=folder, resume=True)
    assert contents(folder) == before


def test_scores_that_were_edited_are_neither_replaced_nor_removed(tmp_path):
    scores = (RELEASED / "model-values" / "results.json").read_bytes()
    folder.write_scores(tmp_path, "results.json", scores)
    put(tmp_path / "results.json", edited := scores.replace(b"{", b'{"note": "mine",', 1))
    folder.remove_scores(tmp_path)
    with pytest.raises(InputError, match="has changed"):
        folder.write_scores(tmp_path, "results.json", scores)
    assert (tmp_path / "results.json").read_bytes() == edited


def test_a_users_file_is_not_taken_for_the_lock(tmp_path):
    put(tmp_path / ".lock")
    run = Run(RunKind(command="pretrain"), tmp_path)
    with pytest.raises(InputError, match="never overwritten"), run.locked(None, "", b""):
        pass
    assert contents(tmp_path) == {".lock": MINE}


def test_a_run_does_not_replace_a_link_that_leads_nowhere(tmp_path):
    (tmp_path / "config.yaml").symlink_to(tmp_path / "unmounted" / "config.yaml")
    with pytest.raises(InputError, match="never overwritten"):
        run_files.require_no_run(tmp_path)


@pytest.mark.parametrize("has_hard_links", [True, False], ids=["hard-links", "fat"])
@pytest.mark.parametrize("ending", export.SUFFIXES)
def test_a_file_that_appears_while_vectors_are_written_stays(tmp_path, monkeypatch, ending, has_hard_links):
    def refuse(*_):
        raise PermissionError

    if not has_hard_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    export.write_table(tmp_path / "first" / f"out{ending}", {"x": np.arange(3)})
    assert [len(content) > 0 for content in contents(tmp_path / "first").values()] == [True]
    monkeypatch.setattr(files.os, "fsync", lambda _: put(tmp_path / "second" / f"out{ending}"))
    with pytest.raises(InputError, match="never overwritten"):
        export.write_table(tmp_path / "second" / f"out{ending}", {"x": np.arange(3)})
    assert contents(tmp_path / "second") == {f"out{ending}": MINE}
