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
_COMMAND_KEYWORDS = {
    "out",
    "config",
    "resume",
    "plugin",
    "help",
    "on_start",
    "on_epoch",
    "on_progress",
    "tensorboard",
}


def _registering(what: str, name: str, table: dict[str, Any], entry: Callable[[Any], Any]) -> Callable[[T], T]:
    """Return the decorator. A user's own name can be registered again, as when a notebook's cell runs twice."""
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
    """Return a decorator that makes a subclass of `Layer` a choice of `encoder=`.

    Args:
        name: The layer's name, in lower-case letters, digits and dashes. Checkpoints record it.

    Returns:
        The decorator, which returns the class unchanged.

    Raises:
        InputError: The name has other characters, or is that of a built-in layer.

    Example:
        ```python
        register_layer("my-layer")(MyLayer)
        encoder = graphssl.pretrain(data, encoder="my-layer")
        ```
    """
    return _registering("layer", name, registry.LAYERS, lambda layer: layer)


def register_augmentation(name: str) -> Callable[[T], T]:
    """Return a decorator that makes a pure function `(key, graph, rate) -> graph` a choice of `augment=`.

    Args:
        name: The augmentation's name, in lower-case letters, digits and dashes.

    Returns:
        The decorator, which returns the function unchanged.

    Raises:
        InputError: The name has other characters, or is that of a built-in augmentation.

    Example:
        ```python
        @register_augmentation("identity")
        def identity(key, graph, rate):
            return graph


        encoder = graphssl.pretrain(data, "graphcl", augment=["identity", "edge-drop"])
        ```
    """
    return _registering("augmentation", name, registry.AUGMENTATIONS, lambda function: function)


def register_method(
    name: str,
    options: type[MethodOptions] = NoOptions,
    *,
    one_graph: Mapping[str, Any] = {},
    collection: Mapping[str, Any] = COLLECTION_DEFAULTS,
    scores_targets: bool = False,
) -> Callable[[T], T]:
    """Return a decorator that makes a subclass of `Objective` a choice of `method=`.

    Args:
        name: The method's name, in lower-case letters, digits and dashes.
        options: A subclass of `Options`. Each field needs a default, and becomes a keyword and a flag.
        one_graph: The method's defaults for any settings when the data is one graph.
        collection: Its defaults when the data is a collection. Default: a GIN 3x32 for 20 epochs.
        scores_targets: Whether it takes the encoder's rows to be those of `scored`, as `sampler="neighbor"` needs.

    Returns:
        The decorator, which returns the class unchanged.

    Raises:
        InputError: The name has other characters or is that of a built-in method, or an option has no default or
            has the name of a setting of every run.

    Example:
        ```python
        class MyOptions(Options, frozen=True):
            margin: float = 1.0


        register_method("my-method", MyOptions, one_graph={"epochs": 50})(MyObjective)
        encoder = graphssl.pretrain(data, "my-method", margin=0.5)
        ```
    """
    reserved = _COMMAND_KEYWORDS | set(fields_of(SHARED_GROUPS))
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
