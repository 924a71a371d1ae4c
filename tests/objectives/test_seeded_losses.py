"""Every method and task learns under every sampler, and begins with the losses that were recorded for its seed."""

import json

import numpy as np
import pytest

import graphssl
from tests.fixtures.seeded_losses import FINETUNING, PRETRAINING, RECORD, RECORDED_EPOCHS, first_losses
from tests.graphs import assert_same

RECORDED = json.loads(RECORD.read_text())
# Other CPUs round otherwise, and Adam's first steps magnify that. Another random draw moves a loss by percents.
TOLERANCE = 2e-3


@pytest.mark.parametrize("case", PRETRAINING)
@pytest.mark.slow
def test_pretraining_repeats_its_recorded_losses_learns_and_survives_saving(tmp_path, case):
    make_source, settings = PRETRAINING[case]
    data, losses = graphssl.load_data(make_source()), []
    before = data.fingerprint()
    encoder = graphssl.pretrain(data, on_epoch=lambda row, _: losses.append(row["loss"]), **settings)
    assert losses[:RECORDED_EPOCHS] == pytest.approx(RECORDED[case], rel=TOLERANCE)
    first, last = (losses[:1], losses[-3:]) if "sampler" in settings else (losses[:3], losses[-10:])
    assert np.mean(last) < 0.95 * np.mean(first)
    assert data.fingerprint() == before
    embeddings = encoder.embed(data)
    assert embeddings.shape == (33 if data.is_collection else 60, encoder.width)
    assert np.isfinite(embeddings).all()
    encoder.save(tmp_path)
    assert_same(graphssl.load(tmp_path).embed(data), embeddings)


ON_SAMPLES = [case for case, (_, settings) in FINETUNING.items() if "sampler" in settings]


@pytest.mark.parametrize("case", [case for case in FINETUNING if case not in ON_SAMPLES])
def test_a_task_on_whole_graphs_repeats_its_recorded_losses(case):
    assert first_losses(case) == pytest.approx(RECORDED[case], rel=TOLERANCE)


@pytest.mark.parametrize("case", ON_SAMPLES)
@pytest.mark.slow
def test_a_task_on_samples_repeats_its_recorded_losses_and_learns(case):
    (make_source, settings), losses = FINETUNING[case], []
    results = graphssl.finetune(
        None, make_source(), mode="scratch", on_epoch=lambda row, _: losses.append(row["loss"]), **settings
    )
    assert losses[:RECORDED_EPOCHS] == pytest.approx(RECORDED[case], rel=TOLERANCE)
    assert results.rows["scratch"].mean > 0.75
