import json
import re
import shutil

import networkx as nx
import numpy as np
import pytest
import safetensors.numpy
import yaml

import graphssl
from graphssl import InputError
from graphssl.runs.checkpoint.manifest import FORMAT_VERSION
from graphssl.training.state_files import read_state, saved_states
from tests.fixtures.write import MODELS, RUNS, model_data, outputs, sample
from tests.paths import FIXTURE_FOLDER, ROOT

FORMATS = [f"format-{version}" for version in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("version", FORMATS)
def test_a_saved_encoder_gives_its_recorded_embeddings(name, version):
    folder = FIXTURE_FOLDER / version / name
    encoder, expected = graphssl.load(folder), np.load(folder / "expected.npz")
    for level in ("node", "graph"):
        np.testing.assert_allclose(encoder.embed(sample(name), level=level), expected[level], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.slow
@pytest.mark.parametrize("version", FORMATS)
def test_a_saved_run_rebuilds_its_encoder_from_its_state(tmp_path, name, version):
    original = FIXTURE_FOLDER / version / name
    folder = shutil.copytree(original, tmp_path / name, ignore=shutil.ignore_patterns("encoder.*"))
    rebuilt = graphssl.pretrain(sample(name), out=folder, resume=True)
    expected = np.load(original / "expected.npz")["node"]
    np.testing.assert_allclose(rebuilt.embed(sample(name), level="node"), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("version", FORMATS)
def test_a_saved_model_gives_its_recorded_outputs(name, version):
    folder = FIXTURE_FOLDER / version / f"model-{name}"
    found = outputs(graphssl.load_model(folder), name)
    np.testing.assert_allclose(found, np.load(folder / "expected.npy"), rtol=1e-4, atol=1e-5)


def test_format_1_sketches_still_recognise_their_data():
    (seen,) = graphssl.load(FIXTURE_FOLDER / "format-1" / "model-dot").manifest.seen
    assert seen.sample.sketch.overlaps(model_data("dot"))
    assert not seen.sample.sketch.overlaps(graphssl.load_data(nx.circulant_graph(40, [3, 4])))


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.slow
def test_format_1_takes_adams_next_step_from_its_saved_weights_and_moments(tmp_path, name):
    original, rows = FIXTURE_FOLDER / "format-1" / name, []
    folder = shutil.copytree(original, tmp_path / name)
    graphssl.pretrain(sample(name), out=folder, resume=True, epochs=4, on_epoch=lambda row, _: rows.append(row))
    assert [row["epoch"] for row in rows] == [4]
    after = safetensors.numpy.load_file(saved_states(folder / "state")[4])
    before = read_state(saved_states(original / "state")[3], after)

    config = yaml.safe_load((original / "config.yaml").read_text())
    rate = config["lr"] * ((1 + np.cos(np.pi * 3 / 4)) / 2 if config["schedule"] == "cosine" else 1)
    first_moments = [key for key in after if "-mu-" in key]
    assert any(before[key].any() for key in first_moments)
    for key in first_moments:
        second, weights = key.replace("-mu-", "-nu-"), f"params-{key.partition('-mu-')[2]}"
        gradient = (after[key] - 0.9 * before[key].astype(float)) / 0.1
        np.testing.assert_allclose(
            after[second], 0.999 * before[second] + 0.001 * gradient**2, rtol=1e-3, atol=1e-20
        )
        step = after[key] / (1 - 0.9**4) / (np.sqrt(after[second] / (1 - 0.999**4)) + 1e-8)
        np.testing.assert_allclose(after[weights], before[weights] - rate * step, atol=rate / 100)


def test_tensor_names_are_the_documented_ones():
    tensors = {
        name for file in FIXTURE_FOLDER.glob("*/*/*.safetensors") for name in safetensors.numpy.load_file(file)
    }
    documented = (ROOT / "docs" / "reference" / "checkpoints.md").read_text(encoding="utf-8")
    assert len(tensors) > 40
    for name in {re.sub(r"^seen\.[0-9a-f]{32}$", "seen.CHECKSUM", name) for name in tensors}:
        assert f"`{re.sub(r'^blocks.[0-9]+.|along.|against.', '', name)}`" in documented


def edited(change):
    def edit(content):
        manifest = json.loads(content)
        change(manifest)
        return json.dumps(manifest).encode()

    return edit


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("encoder.safetensors", lambda content: content[:-40], "cut off"),
        ("encoder.safetensors", lambda content: content[:-4] + b"1234", "checksum differs"),
        ("encoder.safetensors", None, "is missing"),
        ("encoder.json", lambda content: content[:-40], "cut off or damaged"),
        ("encoder.json", lambda content: b"\xff\xfe", "cut off or damaged"),
        ("encoder.json", None, "no encoder yet"),
        ("encoder.json", edited(lambda m: m.update(format_version=3, schema=None)), "format 3.*Upgrade"),
        ("encoder.json", edited(lambda m: m["architecture"].update(depth=3)), r"blocks\.2\..* does not fit"),
        ("encoder.json", edited(lambda m: m["architecture"].update(width=9)), "does not fit"),
        ("encoder.json", edited(lambda m: m["architecture"].update(encoder="os:system")), "not registered"),
    ],
    ids=[
        "tensors cut off",
        "tensors changed",
        "tensors missing",
        "manifest cut off",
        "manifest not text",
        "manifest missing",
        "newer format",
        "other depth",
        "other width",
        "unknown layer",
    ],
)
def test_a_damaged_checkpoint_is_a_named_error(tmp_path, run_folder, file, damage, message):
    path = shutil.copytree(run_folder, tmp_path / "run") / file
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(InputError, match=message):
        graphssl.load(path.parent)


def test_saving_never_overwrites(tmp_path, run_folder):
    encoder = graphssl.load(run_folder)
    encoder.save(tmp_path)
    assert (tmp_path / "encoder.safetensors").read_bytes() == (run_folder / "encoder.safetensors").read_bytes()
    with pytest.raises(InputError, match="already holds a run"):
        encoder.save(tmp_path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    from graphssl.runtime.files import replacing

    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as stream:
        stream.write(b"new")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_changed_data_is_reported(tmp_path, tu_folder, caplog):
    from tests.graphs import SMALL_RUN

    data = shutil.copytree(tu_folder, tmp_path / "TOY")
    encoder = graphssl.pretrain(data, **SMALL_RUN)
    encoder.embed()
    assert "has changed" not in caplog.text
    (data / "TOY_A.txt").write_text("1, 2\n")
    encoder.embed()
    assert "has changed since" in caplog.text
