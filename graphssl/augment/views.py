"""Two augmented views of a batch, from augmentations that are composed or drawn at random."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
from jaxtyping import PRNGKeyArray

from graphssl.augment.dropping import mask_nodes, most_kept
from graphssl.augment.perturb import pairs_to_reserve
from graphssl.config.options import ViewOptions
from graphssl.config.registry import AUGMENTATIONS, import_entry
from graphssl.graph.batch import Graph
from graphssl.graph.edit import reserve_edges


def two_views(key: PRNGKeyArray, graph: Graph, options: ViewOptions, pooled: bool = False) -> tuple[Graph, Graph]:
    """Return two independent augmentations of a batch, with its shapes for the nodes.

    If only their `pooled` embeddings are wanted, the encoder can leave the dropped nodes out.
    """
    first, second = jax.random.split(key)
    return (
        _view(first, graph, options, options.augment_rate, pooled),
        _view(second, graph, options, options.second_view_rate or options.augment_rate, pooled),
    )


def _view(key: PRNGKeyArray, graph: Graph, options: ViewOptions, rates: tuple[float, ...], pooled: bool) -> Graph:
    by_name = {name: import_entry(AUGMENTATIONS[name]) for name in options.augment}
    if options.mask_unit == "node":
        by_name["feature-mask"] = mask_nodes
    rate_of = dict(zip(options.augment, rates * len(options.augment) if len(rates) == 1 else rates, strict=True))
    if "edge-perturb" in rate_of:
        graph = reserve_edges(graph, pairs_to_reserve(graph, rate_of["edge-perturb"]))
    steps = [partial(_apply, by_name[name], rate) for name, rate in rate_of.items()]
    if options.augment_mode == "random":
        choice_key, key = jax.random.split(key)
        return jax.lax.switch(jax.random.randint(choice_key, (), 0, len(steps)), steps, key, graph)
    for step, step_key in zip(steps, jax.random.split(key, len(steps)), strict=True):
        graph = step(step_key, graph)
    if pooled and (rate := rate_of.get("node-drop")):
        return graph._replace(edges=replace(graph.edges, most_nodes=most_kept(graph, rate)))
    return graph


def _apply(augmentation: Callable[..., Graph], rate: float, key: PRNGKeyArray, graph: Graph) -> Graph:
    return augmentation(key, graph, rate)
