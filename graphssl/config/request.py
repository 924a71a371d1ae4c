"""What a user asked of a command: typed settings, and the names of those that the user set."""

import copy
import dataclasses
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from msgspec.structs import force_setattr

from graphssl.config.fields import Field, G, Group, fields_of, read_settings

ConfigPath: TypeAlias = str | os.PathLike[str] | None


@dataclass(frozen=True, kw_only=True)
class Request:
    """The base of a command's settings before its data is known.

    Each field of a subclass is a `Group` or a mapping of groups. A setting that is not `explicit` holds its group's
    own default, until `completed` replaces that with the default for the data and the method. Checks that compare
    two settings wait until then too.
    """

    explicit: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, keywords: Mapping[str, Any], config: ConfigPath = None) -> Self:
        """Convert and check flags or keywords, which win over those of a YAML file. `None` leaves one unset."""
        return cls().updated(**read_settings(keywords, config, cls.accepted_fields(keywords, config)))

    @classmethod
    def accepted_fields(cls, keywords: Mapping[str, Any], config: ConfigPath) -> dict[str, Field]:
        """Return the settings that a user may give, by name."""
        return fields_of(map(type, cls()._groups()))

    def value(self, name: str) -> Any:
        """Return a setting by its name, from the first group that has it."""
        return next(getattr(group, name) for group in self._groups() if name in group.__struct_fields__)

    def explicit_values(self) -> dict[str, Any]:
        """Return the settings that were set, for writing them as YAML or as flags."""
        names = (name for group in self._groups() for name in group.__struct_fields__)
        return {name: self.value(name) for name in names if name in self.explicit}

    def explicit_in(self, group: type[Group]) -> list[str]:
        """Return the names of this group's settings that were set."""
        return [name for name in group.__struct_fields__ if name in self.explicit]

    def updated(self, **values: Any) -> Self:
        """Return a copy in which these settings are set. Their values must already have the right types."""
        changed: dict[str, Any] = {"explicit": self.explicit.union(values)}
        for field in dataclasses.fields(self):
            if isinstance(part := getattr(self, field.name), Group):
                changed[field.name] = _replace_unchecked(part, values)
            elif isinstance(part, Mapping):
                changed[field.name] = {key: _replace_unchecked(group, values) for key, group in part.items()}
        return dataclasses.replace(self, **changed)

    def inheriting(self, other: "Request", names: Collection[str]) -> Self:
        """Return a copy that takes over those of the named settings which are set in `other`."""
        return self.updated(**{name: other.value(name) for name in other.explicit if name in names})

    def completed(self, group: G, defaults: Mapping[str, Any]) -> G:
        """Return one of the request's groups with `defaults` for what is unset, checked as a whole."""
        fields = group.__struct_fields__
        unset = {name: defaults[name] for name in fields if name in defaults and name not in self.explicit}
        return type(group)(**{name: unset.get(name, getattr(group, name)) for name in fields})

    def _groups(self) -> Iterator[Group]:
        for field in dataclasses.fields(self):
            if isinstance(part := getattr(self, field.name), Group):
                yield part
            elif isinstance(part, Mapping):
                yield from part.values()


def _replace_unchecked(group: G, values: Mapping[str, Any]) -> G:
    """Return `group` with those of the values that it has fields for, without running its `__post_init__`."""
    changed = copy.copy(group)
    for name in values.keys() & set(group.__struct_fields__):
        force_setattr(changed, name, values[name])
    return changed
