"""The settings of `compare`: its own, and those that it hands on to each pretraining and each scoring."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from graphssl.config.architecture import Architecture
from graphssl.config.fields import Field, Group, fields_of, one_of
from graphssl.config.finetuning import GROUPS, FinetuneSettings, LinkSettings, Tuning
from graphssl.config.groups import DataSettings, RunSettings
from graphssl.config.methods import METHODS
from graphssl.config.reading import ReadOptions
from graphssl.errors import InputError, keyword


class StudySettings(Group, frozen=True):
    methods: Annotated[
        tuple[str, ...],
        Meta(description="What to compare. Default: four that suit the data.", extra=one_of(METHODS)),
    ] = ()
    seeds: Annotated[
        int, Meta(ge=1, le=1000, description="Repeats, each with its own pretraining and random split.")
    ] = 3
    task: Annotated[
        Literal["node", "link", "graph"] | None,
        Meta(description="What the methods are ranked by. Default: the labels, or without any, held-out links."),
    ] = None
    mode: Annotated[
        Literal["linear", "full"], Meta(description="linear scores frozen encoders, and full fine-tunes them.")
    ] = "linear"
    budgets: Annotated[
        tuple[Annotated[int, Meta(ge=6)], ...],
        Meta(
            description="Numbers of labels to score with, training and validation together. Default: up to four "
            "of 20, 60, 200, 600 and 2000."
        ),
    ] = ()
    no_budgets: Annotated[bool, Meta(description="Leave out the label budgets.")] = False
    no_scratch: Annotated[bool, Meta(description="Leave out the models that are trained from scratch.")] = False
    tuning_epochs: Annotated[
        Annotated[int, Meta(ge=1, le=10**7)] | None,
        Meta(description="Most epochs of whatever trains on labels or links. Default: as in finetune."),
    ] = None


class ReportSettings(Group, frozen=True):
    tensorboard: Annotated[bool, Meta(description="Also write the training curves for TensorBoard.")] = False


def _without(group: type[Group], names: Collection[str]) -> type[Group]:
    kept = [
        (each.name, each.type, each.default) for each in msgspec.structs.fields(group) if each.name not in names
    ]
    return msgspec.defstruct(group.__name__, kept, bases=(Group,), frozen=True)  # type: ignore[return-value]


_TAKEN = ("checkpoint", "no_refit", *fields_of([StudySettings, DataSettings, RunSettings]))
STUDY_GROUPS: dict[str, type[Group]] = {
    "study": StudySettings,
    "data": _without(DataSettings, ["hold_out_links"]),
    "reading": ReadOptions,
    "scoring": _without(FinetuneSettings, _TAKEN),
    "links": LinkSettings,
    "pretraining": _without(RunSettings, ["no_probe"]),
    "encoder": Architecture,
}
# A study can go on with other values of these, since they change no score that it has saved.
FREE_ON_RESUME = ("methods", "seeds", "budgets", "no_budgets", "no_scratch", "save_every", "memory", "devices")
# Training on labels has settings of these names too, and keeps its own defaults for them.
_OF_PRETRAINING_ALONE = ("epochs", "patience", "batch_size", "lr", "weight_decay")


def study_fields() -> dict[str, Field]:
    return fields_of([*STUDY_GROUPS.values(), *(method.options for method in METHODS.values())])


def require_owners(given: Mapping[str, Any], methods: Collection[str]) -> None:
    """A method's own flag goes to each of `methods` that has it, and there must be one."""
    accepted = fields_of([*STUDY_GROUPS.values(), *(METHODS[name].options for name in methods)])
    if unused := [name for name in given if name not in accepted]:
        owners = [name for name, method in METHODS.items() if unused[0] in method.options.__struct_fields__]
        raise InputError(
            f"{keyword(unused[0])} has no meaning for {', '.join(methods)}. "
            f"Leave it out, or add {' or '.join(owners)} to `methods=`."
        )


def for_pretraining(given: Mapping[str, Any], method: str, seed: int) -> dict[str, Any]:
    """Of a study whose data is loaded and whose task is settled."""
    names = fields_of([DataSettings, RunSettings, Architecture, METHODS[method].options]).keys() - {"data"}
    chosen = {name: value for name, value in given.items() if name in names}
    return chosen | {"method": method, "seed": seed, "hold_out_links": given["task"] == "link"}


def for_scoring(given: Mapping[str, Any], seed: int, *, scratch: bool = False) -> dict[str, Any]:
    """The settings of `finetune` for one of a study's checkpoints, or for its model from scratch."""
    mode = "scratch" if scratch else given.get("mode", "linear")
    trains = mode != "linear" or given["task"] == "link" or given.get("probe") == "head"
    left_out = {
        "data",
        "seeds",
        *_OF_PRETRAINING_ALONE,
        *fields_of([ReadOptions]),
        *fields_of([Tuning] * (not trains)),
    }
    if not scratch:
        left_out |= {"node_features", *fields_of([Architecture])}
    names = fields_of(GROUPS).keys() - left_out
    chosen = {name: value for name, value in given.items() if name in names}
    epochs = {"epochs": given["tuning_epochs"]} if trains and "tuning_epochs" in given else {}
    return chosen | epochs | {"mode": mode, "seed": seed}
