"""The leak checks of an encoder, whose refusals name the pretraining command that cures them."""

import shlex

from graphssl.config.commands import command_text
from graphssl.config.fields import flag
from graphssl.data.dataset import Dataset
from graphssl.errors import InputError
from graphssl.evaluation.leaks import LeakCheck
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.tasks.base import HeldOutLeakError
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.runs.recorded_reading import reading_settings
from graphssl.runtime import run_files
from graphssl.workflows.encoder import PretrainedEncoder

_HOLDOUT_SWITCHES = ("hold_out_links", "inductive")


def has_seen(encoder: PretrainedEncoder, data: Dataset) -> bool:
    """Return whether the encoder was shaped by this data, by a copy of it, or by much of it."""
    return LeakCheck(encoder.manifest, data, encoder.dataset).has_seen()


def held_out_split(encoder: PretrainedEncoder, data: Dataset) -> SavedSplit | None:
    """Return the split that the encoder held out, if `data` has the very same items, in whatever order."""
    return LeakCheck(encoder.manifest, data, encoder.dataset).held_out_split()


def require_no_leak(encoder: PretrainedEncoder, plan: EvaluationPlan, held: SavedSplit | None) -> None:
    """Refuse a plan whose scores the encoder could know. `held` is what `held_out_split` gave."""
    try:
        LeakCheck(encoder.manifest, plan.data, encoder.dataset).require_no_leak(plan)
    except HeldOutLeakError as leak:
        rule = "random:0.8,0.1" if plan.rule.is_folds else str(plan.rule)
        cure = "Pretrain without them"
        if held and held.task == plan.task.name and not plan.reused:
            cure = f"Leave out `split=` to score what it held out, under {held.rule}, or pretrain again"
        raise InputError(f"{leak} {cure}: {_command(encoder, plan.data, rule, leak.switch)}") from None


def _command(encoder: PretrainedEncoder, data: Dataset, rule: str, switch: str) -> str:
    """Return the pretraining that holds out what `rule` does. It uses the encoder's config if that read `data`."""
    manifest, folder = encoder.manifest, encoder.folder
    read_alike = data.source and (data.source, data.reading) == (manifest.data.source, manifest.data.reading)
    if (
        read_alike
        and folder
        and (folder / run_files.CONFIG).is_file()
        and not (folder / run_files.HEAD_JSON).exists()
    ):
        off = [f"{flag(other)}=false" for other in _HOLDOUT_SWITCHES if other != switch and manifest.held_out]
        config = ["--config", str(folder / run_files.CONFIG)]
        return shlex.join(["graphssl", "pretrain", *config, *off, flag(switch), "--split", rule])
    reading = {name: value for name, value in reading_settings(data).items() if value and data.source}
    method = "masked-edge" if manifest.training.method == "scratch" else manifest.training.method
    return command_text("pretrain", {"method": method, **reading, switch: True, "split": rule})
