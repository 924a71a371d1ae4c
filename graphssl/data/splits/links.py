"""Holding out links for validation and testing."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.edges import make_edges
from graphssl.data.readers.attributes import TYPE_NAMES
from graphssl.data.splits.constraints import are_ordered
from graphssl.data.splits.duplicates import duplicate_groups
from graphssl.data.splits.link_candidates import LinkCandidates, known_links
from graphssl.data.splits.rules import SplitRule
from graphssl.data.splits.stratified import stratified_split
from graphssl.data.subsets import ends_of, pair_keys, without_links
from graphssl.data.targets import GivenLinks, HeldLinks, Target
from graphssl.errors import InputError

DEFAULT_RULE = "random:0.85,0.05"
_BY_TIME = "time:0.85,0.05"


def link_rule(text: str | None, data: Dataset) -> SplitRule:
    """Return the rule that was asked for, or else the default for this data."""
    if not text and data.links:
        text = "given"
    elif not text and not data.format_1:
        is_timed = not data.is_collection and are_ordered(_slot_times(data))
        text = _BY_TIME if is_timed or are_ordered(data.times.get("graph")) else DEFAULT_RULE
    rule = SplitRule.parse(text or DEFAULT_RULE)
    if not rule.is_own and rule.kind not in ("random", "time"):
        raise InputError(f"`split='{rule}'` cannot split links. Use {DEFAULT_RULE}, {_BY_TIME} or given.")
    if rule.is_own and not data.links:
        raise InputError(f"{data.name} has no split of its links. Use `split='{DEFAULT_RULE}'`.")
    return rule


def _slot_times(data: Dataset) -> Float[np.ndarray, " slots"] | None:
    """Return when each edge appeared. Without times of their own, edges have their graph's or their later end's."""
    edges, of_graphs, of_nodes = data.edges, data.times.get("graph"), data.times.get("node")
    if are_ordered(edges.times):
        return edges.times
    if of_graphs is not None and are_ordered(of_graphs):
        return of_graphs[data.graph_of_node[edges.receivers]]
    return edges.times if of_nodes is None else np.fmax(of_nodes[edges.senders], of_nodes[edges.receivers])


def links_of(data: Dataset) -> tuple[Int[np.ndarray, "links 2"], Int[np.ndarray, " edges"]]:
    """Return the distinct pairs that edges join, sorted, and each listed edge's pair.

    Directed pairs have an order.
    """
    ends = ends_of(data, data.edges.listed()).astype(np.int64)
    _, first, link = np.unique(ends[:, 0] << 32 | ends[:, 1], return_index=True, return_inverse=True)
    return ends[first], link


def split_links(candidates: LinkCandidates, rule: SplitRule, seed: int, needs_negatives: bool = True) -> GivenLinks:
    """Hold out links, each part with as many non-edges if there are enough. No pair of nodes is in two parts."""
    data, rng = candidates.data, np.random.default_rng([seed, 2])
    if data.num_edges == 0:
        raise InputError(f"{data.name} has no edges, so there are no links to learn from. Give it some.")
    links = data.links if rule.is_own and data.links else _held_out(data, rule, seed)
    parts = [links.validation, links.test]
    if not all(len(part.pairs) for part in parts):
        raise InputError(f"`split='{rule}'` leaves a part of the links of {data.name} empty. Give each some.")
    if any(part.negatives is None for part in parts):
        sizes = np.array([len(part.pairs) for part in parts])
        drawn = candidates.non_edges(sizes.sum(), rng)
        if len(drawn) < 2 and needs_negatives:
            raise InputError(
                f"{data.name} has no non-edges to tell its links from: nearly all nodes that could be linked are. "
                "Link prediction needs a sparser graph."
            )
        shares = np.split(drawn, [max(len(drawn) * sizes[0] // sizes.sum(), 1)])
        parts = [
            p if p.negatives is not None else replace(p, negatives=n) for p, n in zip(parts, shares, strict=True)
        ]
    return GivenLinks(parts[0], parts[1], links.metric)


def _held_out(data: Dataset, rule: SplitRule, seed: int) -> GivenLinks:
    links, link_of_edge = links_of(data)
    keys, pair = np.unique(pair_keys(links), return_inverse=True)
    groups = duplicate_groups(data, "node")
    if groups is not None:
        groups = pair_keys(groups[np.column_stack([keys >> 32, keys & 2**32 - 1])])
    if rule.kind == "time":
        earliest = None
        if (times := _slot_times(data)) is not None:
            earliest = np.full(len(keys), np.nan)
            np.fmin.at(earliest, pair[link_of_edge], times[data.edges.listed()])
            if groups is not None:  # A link of a repeated graph is known from its first copy on.
                group = np.unique(groups, return_inverse=True)[1]
                first = np.full(len(keys), np.nan)
                np.fmin.at(first, group, earliest)
                earliest = first[group]
        cure = f"If time does not matter, use `split='{DEFAULT_RULE}'`."
        parts = rule.by_time(earliest, f"links of {data.name}", cure)
    else:
        split = stratified_split(np.zeros(len(keys), int), rule.numbers[0], rule.numbers[1], seed, groups)
        parts = list(vars(split).values())
    if min(map(len, parts)) == 0:
        raise InputError(
            f"`split='{rule}'` of the {len(keys)} links of {data.name} leaves a part empty. "
            "Use larger shares, or a graph with more edges."
        )
    if not data.directed:  # Either end may be the one that MRR keeps.
        links = np.where(np.random.default_rng([seed, 3]).random((len(links), 1)) < 0.5, links, links[:, ::-1])
    return GivenLinks(HeldLinks(links[np.isin(pair, parts[1])]), HeldLinks(links[np.isin(pair, parts[2])]))


def training_graph(data: Dataset, rule: SplitRule, links: GivenLinks) -> Dataset:
    """Return the graph that pretraining and training may see, which lacks the held-out links."""
    return data if rule.is_own else without_links(data, np.vstack([links.validation.pairs, links.test.pairs]))


def with_held_links(data: Dataset) -> Dataset:
    """Return the data with its own held-out links as edges of weight 1. They lack features, so all edges do."""
    senders, receivers = known_links(data).T
    weights = np.ones(len(senders))
    weights[: data.num_edges] = data.edges.weights[data.edges.listed()]
    edges, _ = make_edges(senders, receivers, weights, data.n_node, directed=data.directed, where=data.name)
    return replace(data, edges=edges)


def link_types(data: Dataset, pairs: Int[np.ndarray, "pairs 2"]) -> Target:
    """Return the types of these links as labels: classes, or multi-label if any link of `data` has several."""
    found = {name: column for name, column in data.edges.columns.items() if isinstance(column, Categories)}
    if len(names := [name for name in found if name in TYPE_NAMES] or list(found)) != 1:
        raise InputError(f"The edges of {data.name} have no one type to predict. Name it with `type_column=`.")
    name, types = names[0], found[names[0]]
    (links, link_of_edge), codes = links_of(data), types.codes[data.edges.row[data.edges.listed()]]
    flags = np.zeros((len(links), len(types.names)), bool)
    flags[link_of_edge[codes >= 0], codes[codes >= 0]] = True
    several = flags.sum(axis=1).max() > 1
    pairs = (pairs if data.directed else np.sort(pairs, axis=1)).astype(np.int64)
    flags = flags[np.searchsorted(links[:, 0] << 32 | links[:, 1], pairs[:, 0] << 32 | pairs[:, 1])]
    if several:
        return Target(name, "multi-label", np.where(flags.any(axis=1, keepdims=True), flags, np.nan), types.names)
    return Target(name, "classes", np.where(flags.any(axis=1), flags.argmax(axis=1), -1), types.names)
