"""A layer, an augmentation and a method of your own: `graphssl pretrain --plugin own_method.py --method barlow`."""

import jax
import jax.numpy as jnp

import graphssl
from graphssl import extend


@extend.register_layer("contrast")
class Contrast(extend.Layer):
    """A node's own row, less a part of its neighbours' mean. `project` has applied a linear map."""

    hops = 1

    def __call__(self, graph, projected, key):
        total = extend.own_rows(graph, jnp.maximum(extend.degrees(graph), 1)[:, None])
        return extend.own_rows(graph, projected) - 0.5 * extend.propagate(graph, projected) / total


@extend.register_augmentation("hub-edge-drop")
def drop_hub_edges(key, graph, rate):
    """Drop some of the edges that join two nodes of three edges or more."""
    hub = extend.degrees(graph) >= 3
    dropped = jax.random.bernoulli(key, rate, graph.senders.shape)
    return extend.keep_edges(graph, ~(dropped & hub[graph.senders] & hub[graph.receivers]))


class BarlowOptions(extend.ViewOptions, frozen=True):
    redundancy: float = 0.01  # Becomes the flag --redundancy.


@extend.register_method("barlow", BarlowOptions, one_graph={"epochs": 50}, scores_targets=True)
class BarlowTwins(extend.Objective):
    """Two views' cross-correlation should be the identity (Bielak et al. 2022)."""

    def __init__(self, setup):
        self.options = setup.options
        self.head = extend.Linear(setup.width, setup.width, setup.rng)

    def __call__(self, encoder, graph, key):
        view_key, dropout_key = jax.random.split(key)
        first, second = extend.two_views(view_key, graph, self.options)
        real = extend.all_rows(extend.scored(first, second) > 0)[:, None]
        a, b = (extend.all_rows(self.head(z)) for z in encoder.views([first, second], dropout_key))
        a, b = (jax.nn.standardize(z, axis=0, where=real) * real for z in (a, b))
        error = (a.T @ b / real.sum() - jnp.eye(encoder.width)) ** 2
        invariance = jnp.trace(error)
        return invariance + self.options.redundancy * (error.sum() - invariance), {"invariance": invariance}


if __name__ == "__main__":
    graphssl.pretrain(
        "digits", "barlow", encoder="contrast", augment=["hub-edge-drop", "node-drop"], epochs=3, out="runs/barlow"
    )
    print(graphssl.load("runs/barlow").embed().shape)
