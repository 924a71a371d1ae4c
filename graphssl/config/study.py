"""The settings of `compare`: its own, and those that it hands on to each pretraining and each scoring."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from graphssl.config.architecture import Architecture
from graphssl.config.fields import Field, Group, fields_of, one_of, to_yaml
from graphssl.config.finetuning import FinetuneRequest, LinkSettings, TaskSettings, TuningSettings
from graphssl.config.groups import DataSettings, RunSettings
from graphssl.config.methods import METHODS, default_options, methods_with
from graphssl.config.options import MethodOptions
from graphssl.config.pretraining import PretrainRequest
from graphssl.config.reading import ReadOptions, ReadRequest
from graphssl.config.request import ConfigPath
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
    """Return a group that has the settings of `group` except these."""
    kept = [
        (each.name, each.type, each.default) for each in msgspec.structs.fields(group) if each.name not in names
    ]
    return msgspec.defstruct(group.__name__, kept, bases=(Group,), frozen=True)  # type: ignore[return-value]


_NOT_OF_SCORING = ("checkpoint", "no_refit", *fields_of([StudySettings, DataSettings, RunSettings]))
STUDY_GROUPS: dict[str, type[Group]] = {
    "study": StudySettings,
    "data": _without(DataSettings, ["hold_out_links"]),
    "reading": ReadOptions,
    "scoring": _without(TaskSettings, _NOT_OF_SCORING),
    "links": LinkSettings,
    "pretraining": _without(RunSettings, ["no_probe"]),
    "encoder": Architecture,
}
# Training on labels has settings of these names too, and keeps its own defaults for them.
_PRETRAINING_ONLY = ("epochs", "patience", "batch_size", "lr", "weight_decay")


def study_fields() -> dict[str, Field]:
    """Return the settings that `compare` takes, by name."""
    return fields_of([*STUDY_GROUPS.values(), *(method.options for method in METHODS.values())])


@dataclass(frozen=True, kw_only=True)
class StudyRequest(ReadRequest):
    """What the user asked of `compare`. Each run takes its method's or its task's defaults for what is unset."""

    study: StudySettings = field(default_factory=StudySettings)
    data: DataSettings = field(default_factory=DataSettings)
    run: RunSettings = field(default_factory=RunSettings)
    scoring: TaskSettings = field(default_factory=TaskSettings)
    links: LinkSettings = field(default_factory=LinkSettings)
    architecture: Architecture = field(default_factory=Architecture)
    options: Mapping[str, MethodOptions] = field(default_factory=default_options)

    @classmethod
    def accepted_fields(cls, keywords: Mapping[str, Any], config: ConfigPath) -> dict[str, Field]:
        return study_fields()

    def require_used_options(self) -> None:
        """Refuse a method's option that none of the study's methods has."""
        methods = self.study.methods
        for name in sorted(self.explicit):
            if (owners := methods_with(name)) and set(owners).isdisjoint(methods):
                raise InputError(
                    f"{keyword(name)} has no meaning for {', '.join(methods)}. "
                    f"Leave it out, or add {' or '.join(owners)} to `methods=`."
                )

    def for_pretraining(self, method: str, seed: int) -> PretrainRequest:
        """Return the request for one pretraining, on data that is already read."""
        shared = fields_of([DataSettings, RunSettings, Architecture]).keys() - {"data"}
        # Two methods may give an option of one name different types or ranges.
        own = fields_of([METHODS[method].options])
        options = {name: own[name].convert(self.value(name)) for name in self.explicit & own.keys()}
        request = PretrainRequest().inheriting(self, shared)
        return request.updated(method=method, seed=seed, hold_out_links=self.study.task == "link", **options)

    def for_scoring(self, seed: int, *, scratch: bool = False) -> FinetuneRequest:
        """Return the request that scores one of the study's checkpoints, or its model from scratch."""
        mode = "scratch" if scratch else self.study.mode
        request = FinetuneRequest().updated(mode=mode, seed=seed)
        names = fields_of([TaskSettings, LinkSettings]).keys() - {"data", "mode", "seed", "seeds"}
        names = names | fields_of([Architecture]).keys() if scratch else names - {"node_features"}
        if mode != "linear" or self.study.task == "link" or self.scoring.probe == "head":
            names |= fields_of([TuningSettings]).keys() - set(_PRETRAINING_ONLY)
            if self.study.tuning_epochs is not None:
                request = request.updated(epochs=self.study.tuning_epochs)
        return request.inheriting(self, names)

    def to_yaml(self) -> bytes:
        """Return the content of `config.yaml`, which has only the settings that are set."""
        values = self.explicit_values()
        return to_yaml({name: value for name, value in values.items() if value != () or name == "node_features"})
