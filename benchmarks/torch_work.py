"""What both PyTorch sides of the benchmark share: the data as tensors, the optimiser's loop and the losses."""

import copy
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphssl.data.dataset import Dataset
from graphssl.features.schema import fit_schema

Epoch = Callable[[], float]


class Tensors(NamedTuple):
    """The features that graphssl gives its encoder, dense, and both directions of each edge, sorted by receiver."""

    x: Tensor
    edge_index: Tensor
    edge_attr: Tensor | None


def tensors(data: Dataset, device: str) -> Tensors:
    inputs = fit_schema(data, edges="features" if data.is_collection else None).encode(data)
    x = inputs.nodes if isinstance(inputs.nodes, np.ndarray) else inputs.nodes.toarray()
    arrays = x, np.stack([data.edges.senders, data.edges.receivers]).astype(np.int64), inputs.edge_features
    return Tensors(*(None if array is None else torch.as_tensor(array, device=device) for array in arrays))


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    module = nn.Linear(inputs, outputs, bias)
    nn.init.xavier_uniform_(module.weight)
    if bias:
        nn.init.zeros_(module.bias)
    return module


def mlp(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(linear(inputs, width), nn.ReLU(), linear(width, width))


def nt_xent(a: Tensor, b: Tensor, temperature: float) -> Tensor:
    z = functional.normalize(torch.cat([a, b]))
    logits = (z @ z.T / temperature).fill_diagonal_(-torch.inf)
    return functional.cross_entropy(logits, torch.arange(len(z), device=z.device).roll(len(a)))


def draw_masked(nodes: int, settings: dict, device: str) -> tuple[Tensor, Tensor]:
    """GraphMAE's masked nodes, and for each node the row that it takes, where row `nodes` is the token."""
    order, count = torch.randperm(nodes, device=device), int(settings["mask_rate"] * nodes)
    replaced, source = round(settings["replace_rate"] * count), torch.arange(nodes, device=device)
    source[order[:count]] = nodes
    source[order[:replaced]] = order[torch.randint(count, nodes, (replaced,), device=device)]
    return order[:count], source


def trainer(model: nn.Module, losses: Callable[[], Iterable[Tensor]], settings: dict, fused: bool) -> Epoch:
    """`losses` yields those of an epoch. With patience the best weights are kept, as graphssl does."""
    decay = settings.get("weight_decay", 0)
    optimizer = torch.optim.Adam(model.parameters(), settings["lr"], weight_decay=decay, fused=fused)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, settings["epochs"])
    best = {"loss": float("inf")}

    def epoch() -> float:
        seen = []
        for loss in losses():
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            seen.append(loss.detach())
        if settings.get("schedule") == "cosine":
            schedule.step()
        if (value := torch.stack(seen).mean().item()) < best["loss"] and settings.get("patience"):
            best.update(loss=value, weights=copy.deepcopy(model.state_dict()))
        return value

    return epoch
