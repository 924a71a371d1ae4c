"""A split as a checkpoint holds it: the very rows or pairs, since a seed may draw others in another NumPy."""

from typing import Literal

import msgspec
import numpy as np
from jaxtyping import Int

from graphssl.data.dataset import Dataset
from graphssl.data.splits.rules import SplitRule
from graphssl.data.targets import GivenLinks, HeldLinks, Split
from graphssl.errors import InputError

_LINK_PARTS = ("validation", "test")


def packed(numbers: Int[np.ndarray, "..."]) -> bytes:
    """Return row or node numbers as little-endian int32."""
    return numbers.astype("<i4").tobytes()


def unpacked(content: bytes, below: int, width: int = 1) -> Int[np.ndarray, " numbers"]:
    """Return what `packed` wrote. It must be rows of `width` numbers, each less than `below`."""
    numbers = np.frombuffer(content[: len(content) // 4 * 4], "<i4").astype(np.int64)
    if len(content) % (4 * width) or ((numbers < 0) | (numbers >= below)).any():
        raise InputError("The split that the checkpoint records is damaged. Copy the run again.")
    return numbers


class SavedSplit(msgspec.Struct, frozen=True):
    """The rows or pairs of each part, as little-endian int32. They apply only to the manifest's own data."""

    task: Literal["node", "link", "graph"]
    rule: str
    seed: int
    parts: dict[str, bytes]

    @classmethod
    def of(
        cls, task: Literal["node", "link", "graph"], rule: str, seed: int, split: Split | GivenLinks
    ) -> "SavedSplit":
        arrays = vars(split)
        if isinstance(split, GivenLinks):
            arrays = {part: getattr(split, part).pairs for part in _LINK_PARTS}
            arrays |= {f"{part}_negatives": getattr(split, part).negatives for part in _LINK_PARTS}
        return cls(task, rule, seed, {name: packed(part) for name, part in arrays.items() if part is not None})

    def renumbered(self, numbers: Int[np.ndarray, " rows"]) -> "SavedSplit":
        """Return the same split of data in which row `i` has become row `numbers[i]`."""
        parts = {name: numbers[unpacked(part, len(numbers))] for name, part in self.parts.items()}
        in_order = {name: packed(part if self.task == "link" else np.sort(part)) for name, part in parts.items()}
        return msgspec.structs.replace(self, parts=in_order)

    def rows(self, data: Dataset) -> Split:
        """Return the split of the nodes or graphs of `data`."""
        count = data.num_nodes if self.task == "node" else data.num_graphs
        train, validation, test = (unpacked(self.parts.get(name, b""), count) for name in ("train", *_LINK_PARTS))
        return Split(train, validation if len(validation) else None, test)

    def links(self, data: Dataset) -> GivenLinks:
        """Return the held-out links of `data`, with their negatives."""

        def pairs(name: str) -> np.ndarray:
            return unpacked(self.parts.get(name, b"missing"), data.num_nodes, 2).reshape(-1, 2)

        own = data.links if SplitRule.parse(self.rule).is_own else None
        parts = [
            HeldLinks(
                pairs(part), pairs(f"{part}_negatives"), getattr(own, part).ranking_negatives if own else None
            )
            for part in _LINK_PARTS
        ]
        return GivenLinks(parts[0], parts[1], own.metric if own else None)
