"""The nodes or graphs whose labels a model learned from, and finding them again in changed data."""

import msgspec
import numpy as np
from jaxtyping import Bool, Int, UInt64

from graphssl.data.dataset import Dataset, Level
from graphssl.data.recognition.hashing import graph_hashes, is_molecular
from graphssl.data.subsets import ends_of

_SAMPLED_EDGES = 512
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class LearnedRows(msgspec.Struct, frozen=True):
    """The rows whose labels a model learned from.

    Unrelated data often has the same ids, such as 1, 2, 3, so ids count only where the `evidence` agrees.
    """

    # A bit for each row of the model's own data.
    bits: bytes
    # Little-endian 64-bit hashes of the learned rows' ids.
    ids: bytes
    # For nodes, the hashed ids at the ends of some edges. For graphs, a hash of each learned one's degrees.
    evidence: bytes
    # A hash of each learned molecule, which is the same however its SMILES is spelled, and for its stereoisomers.
    molecules: bytes = b""

    @classmethod
    def of(cls, data: Dataset, level: Level, rows: Int[np.ndarray, " rows"]) -> "LearnedRows":
        learned, ids = np.zeros(data.count(level), bool), _id_hashes(data, level)
        learned[rows] = True
        if level == "graph":
            evidence = _degree_hashes(data)[learned]
        else:
            slots = len(data.edges.senders)
            evidence = ids[ends_of(data, np.linspace(0, slots - 1, min(slots, _SAMPLED_EDGES)).astype(int))]
        molecules = graph_hashes(data).graphs[learned] if level == "graph" and is_molecular(data) else ids[:0]
        hashes = (each.astype("<u8").tobytes() for each in (ids[learned], evidence, molecules))
        return cls(np.packbits(learned).tobytes(), *hashes)

    def in_own(self, data: Dataset, level: Level) -> Bool[np.ndarray, " rows"]:
        """Mark the learned rows in the data that the model was fitted on."""
        return np.unpackbits(np.frombuffer(self.bits, np.uint8), count=data.count(level)).astype(bool)

    def in_other(self, data: Dataset, level: Level) -> Bool[np.ndarray, " rows"]:
        """Mark the learned rows in data that has grown, shrunk or been reordered. Unrelated data has none.

        Molecules are found by their atoms and bonds, and all other rows by their ids.
        """
        if self.molecules and is_molecular(data):
            return np.isin(graph_hashes(data).graphs, _hashes(self.molecules))
        ids, learned, evidence = _id_hashes(data, level), _hashes(self.ids), _hashes(self.evidence)
        found = np.isin(ids, learned)
        if level == "graph":
            agrees = np.isin(ids + _degree_hashes(data), learned + evidence)
            is_same = level in data.given_ids and 2 * agrees.sum() > found.sum()
            return agrees & is_same
        edges = evidence.reshape(-1, 2)
        edges = edges[np.isin(edges, ids).all(axis=1)]
        near = np.isin(ids, edges)
        slots = np.flatnonzero(near[data.edges.senders] & near[data.edges.receivers])
        remain = np.isin(edges.sum(axis=1), ids[ends_of(data, slots)].sum(axis=1))
        return found & (remain.mean() > 0.5 if len(edges) else level in data.given_ids)


def _hashes(content: bytes) -> UInt64[np.ndarray, " hashes"]:
    return np.frombuffer(content, "<u8")


def _mixed(numbers: UInt64[np.ndarray, " rows"]) -> UInt64[np.ndarray, " rows"]:
    for shift in (32, 29):
        numbers = (numbers ^ numbers >> np.uint64(shift)) * _MULTIPLIER
    return numbers ^ numbers >> np.uint64(32)


def _id_hashes(data: Dataset, level: Level) -> UInt64[np.ndarray, " rows"]:
    """Hash each id. The zeros that pad it to the longest id's length do not change its hash."""
    ids = np.ascontiguousarray(data.ids(level))
    hashes = np.zeros(len(ids), np.uint64)
    for characters in ids.view(np.uint32).reshape(len(ids), -1).T[::-1]:
        hashes = hashes * _MULTIPLIER + characters
    return _mixed(hashes)


def _degree_hashes(data: Dataset) -> UInt64[np.ndarray, " graphs"]:
    return np.add.reduceat(_mixed(data.degrees.astype(np.uint64) + np.uint64(1)), data.first_node)
