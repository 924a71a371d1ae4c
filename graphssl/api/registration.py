"""Adding a user's method, encoder layer or augmentation to the registries."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

from graphssl.config import registry
from graphssl.config.fields import convert_all, fields_of
from graphssl.config.methods import METHODS
from graphssl.config.options import COLLECTION_DEFAULTS, Method, MethodOptions, NoOptions
from graphssl.config.pretraining import SHARED_GROUPS
from graphssl.errors import InputError
from graphssl.runtime.compiler import drop_programs

T = TypeVar("T")
_BUILT_IN = {"method": set(METHODS), "layer": set(registry.LAYERS), "augmentation": set(registry.AUGMENTATIONS)}
_COMMAND_FLAGS = {"out", "config", "resume", "plugin", "help", "on_epoch"}


def _registering(what: str, name: str, table: dict[str, Any], entry: Callable[[Any], Any]) -> Callable[[T], T]:
    """A user's own name can be registered again, as a notebook's cell does when it runs twice."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise InputError(f"{name!r} cannot name a {what}. Use lower-case letters, digits and dashes.")
    if name in _BUILT_IN[what]:
        raise InputError(f"graphssl has its own {what} {name!r}. Choose another name.")

    def register(value: T) -> T:
        if name in table:
            drop_programs()  # Compiled programs know an augmentation only by its name.
        table[name] = entry(value)
        return value

    return register


def register_layer(name: str) -> Callable[[T], T]:
    """Decorates a subclass of `Layer`, and makes it a choice of `--encoder`."""
    return _registering("layer", name, registry.LAYERS, lambda layer: layer)


def register_augmentation(name: str) -> Callable[[T], T]:
    """Decorates a pure function `(key, graph, rate) -> graph`, and makes it a choice of `--augment`."""
    return _registering("augmentation", name, registry.AUGMENTATIONS, lambda function: function)


def register_method(
    name: str,
    options: type[MethodOptions] = NoOptions,
    *,
    one_graph: Mapping[str, Any] = {},
    collection: Mapping[str, Any] = COLLECTION_DEFAULTS,
    scores_targets: bool = False,
) -> Callable[[T], T]:
    """Decorates a subclass of `Objective`, and makes it a choice of `--method`.

    Args:
        name: Lower-case letters, digits and dashes.
        options: A subclass of `Options`. Each field needs a default, and becomes a flag.
        one_graph: Defaults of any settings when the data is one graph.
        collection: The same for a collection. Default: a GIN 3x32 for 20 epochs.
        scores_targets: Whether it takes the encoder's rows to be those of `scored`, as `--sampler neighbor` needs.
    """
    reserved = _COMMAND_FLAGS | set(fields_of(SHARED_GROUPS))
    for field in fields_of([options]).values():
        if field.name in reserved:
            raise InputError(f"The option {field.name!r} of {name} is a setting of every run. Rename it.")
        if field.default is msgspec.NODEFAULT:
            raise InputError(f"The option {field.name!r} of {name} has no default. Give it one.")
    fields = fields_of([*SHARED_GROUPS, options])
    defaults = convert_all(one_graph, fields), convert_all(collection, fields)
    return _registering(
        "method", name, METHODS, lambda objective: Method(objective, options, *defaults, scores_targets)
    )
