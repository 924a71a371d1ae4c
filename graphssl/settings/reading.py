"""How files and objects are read. Every command that takes `--data` takes these too."""

from typing import Annotated

from msgspec import Meta

from graphssl.settings.fields import Group


class Reading(Group, frozen=True):
    label: Annotated[
        tuple[str, ...], Meta(description="The column or columns to predict. Default: label, labels or y.")
    ] = ()
    ignore: Annotated[tuple[str, ...], Meta(description="Node or edge features to leave out.")] = ()
    directed: Annotated[bool | None, Meta(description="An edge points from its first node to its second.")] = None
    time_column: Annotated[
        str | None, Meta(description="When each edge, node or graph appeared. Default: time or timestamp.")
    ] = None
