"""Changing the settings in a YAML file that a user may have edited, without losing the user's comments."""

import re
from contextlib import suppress
from typing import Any

import yaml

from graphssl.config.fields import to_yaml

_COMMENT = re.compile(r"(?:^|(?<=\s))#.*")


def with_settings(original: bytes, settings: bytes) -> bytes:
    """Return `original` changed so that it reads as the YAML in `settings`. Other lines stay as they are."""
    old, new = yaml.safe_load(original), yaml.safe_load(settings)
    if old == new:
        return original
    text = original.decode(yaml.reader.Reader(original).encoding or "utf-8").removeprefix("\ufeff")
    line_break = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n")
    edited = _edit_in_place(text, old, new)
    if not _reads_as(edited, new):  # A mapping in braces, or with anchors, cannot be edited a line at a time.
        edited = _comments_in(text) + settings.decode()
    return edited.replace("\n", line_break).encode()


def _edit_in_place(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    mapping = yaml.compose(text, yaml.SafeLoader)
    assert mapping is not None
    for key, node in reversed(mapping.value):
        name = key.value
        if name in new and new[name] == old[name]:
            continue
        # A list of one item a line ends where the next setting begins, which is after any comment on that setting.
        last = node.value[-1] if isinstance(node, yaml.SequenceNode) and not node.flow_style else node
        start, end = key.start_mark.index, last.end_mark.index
        setting = to_yaml({name: new[name]}).decode().rstrip("\n") if name in new else ""
        text = text[:start] + _comments_in(text[start:end]) + setting + text[end:]
    added = {name: value for name, value in new.items() if name not in old}
    return text.removesuffix("\n") + "\n" + (to_yaml(added).decode() if added else "")


def _comments_in(text: str) -> str:
    return "".join(f"{comment}\n" for comment in _COMMENT.findall(text))


def _reads_as(text: str, values: dict[str, Any]) -> bool:
    with suppress(yaml.YAMLError):
        return yaml.safe_load(text) == values
    return False
