"""One conversion and one set of checks for values from flags, YAML files and Python keywords."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from graphssl.errors import InputError, keyword, unknown


class Group(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of a group of settings. Each field is a flag, described by its `msgspec.Meta`."""


G = TypeVar("G", bound=Group)


def flag(name: str) -> str:
    """Return the flag of a setting, such as `--id-column` for `id_column`."""
    return "--" + name.replace("_", "-")


def spelling(name: Any) -> str:
    """Return the form in which names are compared: in lower case, with dashes for underscores."""
    return str(name).lower().replace("_", "-")


def one_of(registry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `extra` of a setting whose choices are a registry's names, which may grow."""
    return {"choices": lambda: tuple(registry)}


@dataclass(frozen=True)
class Field:
    """One setting. `item` is the type of its value, or of each value if it takes `several`."""

    name: str
    annotation: Any
    default: Any
    help: str
    item: inspect.Type
    several: bool
    choices: tuple[str, ...]

    @property
    def is_switch(self) -> bool:
        return isinstance(self.item, inspect.BoolType)

    def convert(self, value: Any) -> Any:
        """Return `value` in this setting's type, or raise an `InputError` that names the setting."""
        if isinstance(self.item, inspect.AnyType) and not isinstance(value, os.PathLike):
            return value  # It is a frame or an array.
        value = _to_builtin(value)
        try:
            if self.several:
                plain = [
                    self._convert_item(item) for item in (value if isinstance(value, list | tuple) else [value])
                ]
            else:
                plain = self._convert_item(value)
            return msgspec.convert(plain, self.annotation, strict=False)
        except InputError:
            raise
        except ValueError as error:
            reason = str(error).split(" - at ")[0].replace("`", "")
            raise InputError(f"{keyword(self.name)} cannot be {value!r}: {reason}. {self.help}") from None

    def _convert_item(self, value: Any) -> Any:
        value = _to_builtin(value)
        if self.choices:
            by_spelling = {spelling(choice): choice for choice in self.choices}
            if spelling(value) not in by_spelling:
                raise unknown(keyword(self.name), value, self.choices)
            return value if value in self.choices else by_spelling[spelling(value)]
        if isinstance(self.item, inspect.FloatType) and isinstance(value, str):
            return float(value)
        if isinstance(self.item, inspect.StrType) and self.several and type(value) in (int, float):
            return str(value)
        return value


def _to_builtin(value: Any) -> Any:
    """Return a path or a NumPy value as the built-in type that it stands for."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def fields_of(groups: Iterable[type[Group]]) -> dict[str, Field]:
    """Return the settings of all `groups`, by name."""
    found = {}
    for group in groups:
        for field in msgspec.structs.fields(group):
            described = inspect.type_info(field.type)
            if not isinstance(described, inspect.Metadata):
                described = inspect.Metadata(described)
            item = described.type
            if isinstance(item, inspect.UnionType):
                item = item.types[0]
            several = isinstance(item, inspect.VarTupleType)
            if isinstance(item, inspect.VarTupleType):
                item = item.item_type
            text = (described.extra_json_schema or {}).get("description", "")
            choices = tuple(map(str, item.values)) if isinstance(item, inspect.LiteralType) else ()
            if "choices" in (extra := described.extra or {}):
                choices = extra["choices"]()
            found[field.name] = Field(field.name, field.type, field.default, text, item, several, choices)
    return found


def convert_all(values: Mapping[str, Any], fields: Mapping[str, Field]) -> dict[str, Any]:
    """Return the checked values by their settings' names. Those that are `None` are left out."""
    converted = {}
    for key, value in values.items():
        name = str(key).replace("-", "_")
        if name not in fields:
            raise unknown("setting", key, fields)
        if value is not None:
            converted[name] = fields[name].convert(value)
    return converted


def build_group(group: type[G], values: Mapping[str, Any]) -> G:
    """Make a group of those checked `values` that belong to it."""
    return group(**{name: values[name] for name in group.__struct_fields__ if name in values})


def with_fields_of(group: G, other: Group) -> G:
    """Return `group` with the values of `other` for the settings that both have."""
    shared = set(group.__struct_fields__) & set(other.__struct_fields__)
    return msgspec.structs.replace(group, **{name: getattr(other, name) for name in shared})


def read_yaml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the mapping in a YAML file, whose values are not yet checked."""
    try:
        values = yaml.safe_load(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}. Check the path.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}. Correct it.") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no settings. Write one per line, such as 'epochs: 100'.")
    return values


def _read_config(path: str | os.PathLike[str], fields: Mapping[str, Field]) -> dict[str, Any]:
    """Return the checked settings of a YAML file."""
    values = read_yaml(path)
    for name in ("out", "config", "resume", "plugin"):
        if name in values:
            raise InputError(f"In {path}: a config cannot set {name!r}. Give {keyword(name)} with the command.")
    try:
        return convert_all(values, fields)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None


def read_settings(
    flags: Mapping[str, Any], config: str | os.PathLike[str] | None, fields: Mapping[str, Field]
) -> dict[str, Any]:
    """Return the checked values of a config file and of flags, which win over it."""
    return ({} if config is None else _read_config(config, fields)) | convert_all(flags, fields)


def to_yaml(values: Mapping[str, Any]) -> bytes:
    return yaml.safe_dump(msgspec.to_builtins(values), sort_keys=False, allow_unicode=True).encode()


def groups_to_yaml(groups: Iterable[Group]) -> bytes:
    """Return every setting of these groups as one flat YAML mapping."""
    return to_yaml({name: getattr(group, name) for group in groups for name in group.__struct_fields__})
