"""The settings of `pretrain`. A flag wins over the config file, and that over the method's defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from graphssl.config.architecture import Architecture
from graphssl.config.fields import Field, Group, fields_of, groups_to_yaml, one_of, read_yaml, spelling
from graphssl.config.groups import DataSettings, RunSettings
from graphssl.config.methods import FAR_REACHING, METHODS, default_options, methods_with
from graphssl.config.options import MethodOptions
from graphssl.config.reading import ReadOptions, ReadRequest
from graphssl.config.request import ConfigPath
from graphssl.errors import InputError, keyword

DEFAULT_METHOD = "graphcl"
# A user who sets one of these has the method's usual layers in mind.
_LAYER_SETTINGS = "encoder depth share_weights residual jumping_knowledge virtual_node fan_out node_features"


class MethodChoice(Group, frozen=True):
    method: Annotated[str, Meta(description="Pretext task.", extra=one_of(METHODS))] = DEFAULT_METHOD


SHARED_GROUPS = (MethodChoice, DataSettings, ReadOptions, RunSettings, Architecture)


@dataclass(frozen=True)
class PretrainSettings:
    """Every setting of a pretraining. Those of its sampler are resolved later, once its inputs are known."""

    method: str
    data: DataSettings
    reading: ReadOptions
    run: RunSettings
    architecture: Architecture
    options: MethodOptions
    explicit: frozenset[str] = frozenset()  # These settings were set, so the sampler may not adjust them.
    warnings: tuple[str, ...] = ()  # Each names a setting that has no effect.

    def to_yaml(self) -> bytes:
        """Return the content of `config.yaml`."""
        choice = MethodChoice(self.method)
        return groups_to_yaml([choice, self.data, self.reading, self.run, self.architecture, self.options])


def pretrain_fields(method: str = DEFAULT_METHOD) -> dict[str, Field]:
    """Return the settings of all methods. One that several methods have means what it means to `method`."""
    return fields_of([*SHARED_GROUPS, *(other.options for other in METHODS.values()), METHODS[method].options])


@dataclass(frozen=True, kw_only=True)
class PretrainRequest(ReadRequest):
    """What the user asked of `pretrain`. It holds every method's options, since a resumed run names its own."""

    choice: MethodChoice = field(default_factory=MethodChoice)
    data: DataSettings = field(default_factory=DataSettings)
    run: RunSettings = field(default_factory=RunSettings)
    architecture: Architecture = field(default_factory=Architecture)
    options: Mapping[str, MethodOptions] = field(default_factory=default_options)

    @classmethod
    def accepted_fields(cls, keywords: Mapping[str, Any], config: ConfigPath) -> dict[str, Field]:
        method = spelling(keywords.get("method") or (read_yaml(config) if config else {}).get("method"))
        return pretrain_fields(method if method in METHODS else DEFAULT_METHOD)  # `parse` refuses an unknown one.

    @property
    def method(self) -> str:
        return self.choice.method

    def resolve(self, *, collection: bool, featureless: bool = False) -> PretrainSettings:
        """Fill in what is unset with the method's defaults for this kind of data.

        Args:
            collection: Whether the data is a collection of graphs.
            featureless: Whether it is one graph, not a large one, whose nodes have no features.
        """
        self._require_own_options()
        defaults = self._defaults(collection, featureless)
        architecture = self.completed(self.architecture, defaults)
        return PretrainSettings(
            self.method,
            self.completed(self.data, defaults),
            self.completed(self.reading, defaults),
            self.completed(self.run, defaults),
            architecture,
            self.completed(self.options[self.method], defaults),
            self.explicit,
            architecture.unused_settings(defaults),
        )

    def _require_own_options(self) -> None:
        for name in sorted(self.explicit):
            if (owners := methods_with(name)) and self.method not in owners:
                raise InputError(
                    f"{keyword(name)} has no meaning for {keyword('method', self.method)}. "
                    f"Leave it out, or use {keyword('method', owners[0])}{''.join(f' or {x}' for x in owners[1:])}."
                )

    def _defaults(self, collection: bool, featureless: bool) -> dict[str, Any]:
        method = METHODS[self.method]
        defaults = dict(method.collection if collection else method.one_graph)
        if featureless and not any(name in self.explicit and self.value(name) for name in _LAYER_SETTINGS.split()):
            defaults |= FAR_REACHING
        has_other_augmentations = "augment" in self.explicit and self.value("augment") != defaults.get("augment")
        if has_other_augmentations and len(defaults.get("augment_rate", ())) > 1:
            del defaults["augment_rate"]  # Those rates belong to the default augmentations.
        return defaults
