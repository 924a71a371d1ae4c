"""Resolving a pretraining run's settings: flag, then config file, then the method's defaults."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict

from graphssl.errors import InputError, unknown
from graphssl.settings.fields import Field, Group, build, fields_of, flag, read_settings
from graphssl.settings.groups import Architecture, DataSettings, RunSettings
from graphssl.settings.methods import METHODS

DEFAULT_METHOD = "graphcl"


class MethodChoice(Group, frozen=True):
    method: Annotated[str, Meta(description=f"Pretext task: {', '.join(METHODS)}.")] = DEFAULT_METHOD


SHARED_GROUPS = (MethodChoice, DataSettings, RunSettings, Architecture)


@dataclass(frozen=True)
class PretrainSettings:
    """Every setting of a run, with nothing left to choose."""

    method: str
    data: DataSettings
    run: RunSettings
    architecture: Architecture
    options: Group

    def flat(self) -> dict[str, Any]:
        """As `config.yaml` holds them."""
        values = {"method": self.method}
        for group in (self.data, self.run, self.architecture, self.options):
            values |= asdict(group)
        return values


def pretrain_fields() -> dict[str, Field]:
    return fields_of([*SHARED_GROUPS, *(method.options for method in METHODS.values())])


def given_settings(flags: Mapping[str, Any], config: str | os.PathLike[str] | None) -> dict[str, Any]:
    given = read_settings(flags, config, pretrain_fields())
    if "method" in given:
        given["method"] = _method_name(given["method"])
    return given


def _method_name(typed: str) -> str:
    name = typed.lower().replace("_", "-")
    if name not in METHODS:
        raise unknown("--method", typed, METHODS)
    return name


def resolve(given: Mapping[str, Any], *, collection: bool) -> PretrainSettings:
    """Complete `given` with the defaults of its method for this kind of data."""
    name = given.get("method", DEFAULT_METHOD)
    method = METHODS[name]
    accepted = fields_of([*SHARED_GROUPS, method.options])
    for setting in given:
        if setting not in accepted:
            owners = [other for other in METHODS if setting in METHODS[other].options.__struct_fields__]
            raise InputError(
                f"{flag(setting)} has no meaning for --method {name}. "
                f"Leave it out, or use --method {' or '.join(owners)}."
            )
    values = {**(method.collection if collection else method.one_graph), **given}
    if values.get("sampler", "auto") == "auto":
        values["sampler"] = "full"
    return PretrainSettings(
        name,
        build(DataSettings, values),
        build(RunSettings, values),
        build(Architecture, values),
        build(method.options, values),
    )
