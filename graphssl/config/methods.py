"""The registry of pretext methods, filled from the folders of `graphssl.objectives`."""

import pkgutil
from importlib import import_module

from graphssl.config.options import Method, MethodOptions

# Past this size the default widths, or a learned vector for each node, take gigabytes.
LARGE_NODES = 50_000
# A graph without features gets these layers, since nearby degrees say little of where a node is.
FAR_REACHING = {"encoder": "appnp", "depth": 1, "propagation_steps": 10}


def find_methods() -> dict[str, Method]:
    """Return the `METHOD` of each folder by the folder's name, with dashes for underscores. No loss is imported."""
    package = import_module("graphssl.objectives")
    folders = sorted(module.name for module in pkgutil.iter_modules(package.__path__) if module.ispkg)
    return {name.replace("_", "-"): import_module(f"{package.__name__}.{name}.options").METHOD for name in folders}


METHODS = find_methods()


def default_options() -> dict[str, MethodOptions]:
    """Return the options of each method, with no value changed."""
    return {name: method.options() for name, method in METHODS.items()}


def methods_with(option: str) -> list[str]:
    """Return the names of the methods that have an option of this name."""
    return [name for name, method in METHODS.items() if option in method.options.__struct_fields__]
