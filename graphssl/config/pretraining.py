"""Resolving a pretraining run's settings: flag, then config file, then the method's defaults."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict

from graphssl.config.architecture import Architecture
from graphssl.config.fields import (
    Field,
    Group,
    build,
    fields_of,
    one_of,
    read_settings,
    read_yaml,
    spelling,
)
from graphssl.config.groups import DataSettings, RunSettings
from graphssl.config.methods import FAR_REACHING, METHODS
from graphssl.config.reading import ReadOptions
from graphssl.errors import InputError, keyword

DEFAULT_METHOD = "graphcl"
# A user who sets one of these has the method's usual layers in mind.
_ABOUT_LAYERS = "encoder depth share_weights residual jumping_knowledge virtual_node fan_out node_features"


class MethodChoice(Group, frozen=True):
    method: Annotated[str, Meta(description="Pretext task.", extra=one_of(METHODS))] = DEFAULT_METHOD


SHARED_GROUPS = (MethodChoice, DataSettings, ReadOptions, RunSettings, Architecture)


@dataclass(frozen=True)
class PretrainSettings:
    """Every setting of a run. Those of its sampler are settled once its inputs are known."""

    method: str
    data: DataSettings
    reading: ReadOptions
    run: RunSettings
    architecture: Architecture
    options: Group
    given: frozenset[str] = frozenset()  # The names of those that are no defaults.

    def flat(self) -> dict[str, Any]:
        """As `config.yaml` holds them."""
        values = {"method": self.method}
        for group in (self.data, self.reading, self.run, self.architecture, self.options):
            values |= asdict(group)
        return values


def pretrain_fields(method: str = DEFAULT_METHOD) -> dict[str, Field]:
    """Of all methods. A flag that several have means what it means to `method`."""
    return fields_of([*SHARED_GROUPS, *(other.options for other in METHODS.values()), METHODS[method].options])


def given_settings(flags: Mapping[str, Any], config: str | os.PathLike[str] | None) -> dict[str, Any]:
    """What the user asked for, checked, with flags above the config file."""
    typed = flags.get("method") or (read_yaml(config) if config else {}).get("method") or DEFAULT_METHOD
    method = spelling(typed)  # An unknown one is reported with the other settings.
    return read_settings(flags, config, pretrain_fields(method if method in METHODS else DEFAULT_METHOD))


def resolve(given: Mapping[str, Any], *, collection: bool, bare: bool = False) -> PretrainSettings:
    """Complete `given` with its method's defaults. `bare` data is one graph, not large, without features."""
    name = given.get("method", DEFAULT_METHOD)
    method = METHODS[name]
    accepted = fields_of([*SHARED_GROUPS, method.options])
    for setting in given:
        if setting not in accepted:
            owners = [other for other in METHODS if setting in METHODS[other].options.__struct_fields__]
            raise InputError(
                f"{keyword(setting)} has no meaning for `method='{name}'`. "
                f"Leave it out, or use `method={' or '.join(owners)}`."
            )
    defaults = dict(method.collection if collection else method.one_graph)
    if bare and not any(given.get(setting) for setting in _ABOUT_LAYERS.split()):
        defaults |= FAR_REACHING
    if (
        tuple(given.get("augment", ())) not in ((), defaults.get("augment"))
        and len(defaults.get("augment_rate", ())) > 1
    ):
        del defaults["augment_rate"]  # Those rates belong to the default augmentations.
    values = {**defaults, **given}
    architecture = build(Architecture, values)
    architecture.warn_of_unused(defaults)
    return PretrainSettings(
        name,
        build(DataSettings, values),
        build(ReadOptions, values),
        build(RunSettings, values),
        architecture,
        build(method.options, values),
        frozenset(given),
    )
