"""The encoder written slowly from its definitions, in NumPy, for one networkx graph with nodes 0 to n - 1."""

import jax
import numpy as np
from flax import nnx
from scipy.special import softmax


def weights_of(module):
    return jax.tree.map(lambda value: np.asarray(value, float), nnx.to_pure_dict(nnx.state(module)))


def linear(w, x):
    return x @ w["weight"] + w["bias"]


def activate(name, w, x):
    below = {"relu": 0, "elu": np.expm1(np.minimum(x, 0)), "prelu": x * w.get("activation", {}).get("slope", 0)}
    return np.where(x > 0, x, below[name])


def mlp(w, x, activation="relu"):
    return linear(w["output"], activate(activation, w, linear(w["hidden"], x)))


def relu(x):
    return np.maximum(x, 0)


def arriving(graph):
    """For each node, the (sender, weight, type) of every edge into it. The types are 0, 1 and 2."""
    graph = graph.to_directed()
    return [
        [(j, d.get("weight", 1), "abc".index(d.get("type", "a"))) for j, _, d in graph.in_edges(i, data=True)]
        for i in range(len(graph))
    ]


def looped(edges):
    matrix = np.eye(len(edges))
    for i, into in enumerate(edges):
        for j, weight, _ in into:
            matrix[i, j] += weight
    return matrix


def smoothing(edges):
    matrix = looped(edges)
    return matrix / np.sqrt(np.outer(matrix.sum(axis=1), matrix.sum(axis=0)))


def gcn(w, edges, x, shape, last):
    return linear(w["linear"], smoothing(edges) @ x)


def gin(w, edges, x, shape, last):
    if "edge" not in w:
        return linear(w["output"], relu(linear(w["linear"], looped(edges) @ x)))
    h = linear(w["linear"], x)
    total = [
        h[i] + sum(a * relu(h[j] + linear(w["edge"], np.eye(3)[t])) for j, a, t in into)
        for i, into in enumerate(edges)
    ]
    return linear(w["output"], relu(linear(w["hidden"], np.array(total))))


def sage(w, edges, x, shape, last):
    if shape.aggregation == "max":
        pooled = relu(linear(w["pool"], x))
        total = np.array([pooled[[j for j, _, _ in into]].max(axis=0, initial=0) for into in edges])
    else:
        matrix = looped(edges) - np.eye(len(x))
        total = matrix @ x / (matrix.sum(axis=1, keepdims=True).clip(1e-9) if shape.aggregation == "mean" else 1)
    return linear(w["linear"], x) + total @ w["neighbours"]


def attend(w, edges, h):
    heads = []
    for part, u, v in zip(np.hsplit(h, len(w["sender"])), w["receiver"], w["sender"], strict=True):
        rows = []
        for i, into in enumerate(edges):
            senders, strengths, _ = map(list, zip((i, 1, 0), *into, strict=True))
            logits = part[i] @ u + part[senders] @ v
            rows.append(softmax(np.maximum(logits, 0.2 * logits) + np.log(strengths)) @ part[senders])
        heads.append(rows)
    return np.hstack(heads)


def gat(w, edges, x, shape, last):
    return attend(w["attention"], edges, x @ w["linear"]["weight"]) + w["linear"]["bias"]


def appnp(w, edges, x, shape, last):
    z = h = linear(w["linear"], x)
    for _ in range(shape.propagation_steps * last):
        z = (1 - shape.teleport) * smoothing(edges) @ z + shape.teleport * h
    return z


def rgcn(w, edges, x, shape, last):
    total = linear(w["linear"], x)
    matrices = np.array(np.hsplit(w["bases"], w["bases"].shape[1] // shape.width))
    if "mixture" in w:
        matrices = np.tensordot(w["mixture"], matrices, 1)
    for i, into in enumerate(edges):
        for j, weight, kind in into:
            total[i] += weight / sum(a for _, a, t in into if t == kind) * x[j] @ matrices[kind]
    return total


LAYERS = {layer.__name__: layer for layer in (gcn, gin, sage, gat, appnp, rgcn)}


def finish(w, x, shape, training):
    if shape.norm == "pair":
        x = x - x.mean(axis=0)
        x = x / np.sqrt((x**2).sum(axis=1).mean() + 1e-5)
    x = activate(shape.activation, w, x)
    if shape.norm == "layer":
        mean, variance = x.mean(axis=1, keepdims=True), x.var(axis=1, keepdims=True)
    elif shape.norm == "batch":
        mean, variance = (x.mean(axis=0), x.var(axis=0)) if training else (w["norm"]["mean"], w["norm"]["variance"])
    else:
        return x
    return (x - mean) / np.sqrt(variance + 1e-5) * w["norm"]["scale"] + w["norm"]["bias"]


def encode(encoder, graph, x, training=False):
    shape, blocks, outputs = encoder.architecture, weights_of(encoder)["blocks"], []
    layer, virtual = LAYERS[shape.encoder], 0
    for depth in range(shape.depth):
        w, last = blocks[min(depth, 1) if shape.share_weights else depth]["layer"], depth == shape.depth - 1
        if depth and shape.virtual_node:
            virtual = mlp(blocks[depth - 1]["virtual"], virtual + x.mean(axis=0))
        if graph.is_directed():
            along = layer(w["along"], arriving(graph), x + virtual, shape, last)
            new = (along + layer(w["against"], arriving(graph.reverse()), x + virtual, shape, last)) / 2
        else:
            new = layer(w, arriving(graph), x + virtual, shape, last)
        if not (last and shape.linear_output):
            new = finish(blocks.get(depth, {}), new, shape, training)
        x = x + new if depth and shape.residual else new
        outputs.append(x)
    return {"none": x, "concat": np.hstack(outputs), "max": np.max(outputs, axis=0)}[shape.jumping_knowledge]
