"""The benchmark's workloads in PyTorch Geometric: the same model, batches, augmentation and loss, in float32.

"usual" is how PyG's examples write it: an edge index, and each graph augmented in the data loader. "tuned"
keeps the stock layers and dense features, and adds what a careful user would: a cached CSR adjacency on one
graph, the whole batch augmented at once on a collection, and fused Adam. "custom" goes further on a
collection: in place of PyG's data loader, it cuts each batch out of one big graph with tensor operations.
"""

import argparse
import copy
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import DeepGraphInfomax, GCNConv, GINConv, global_add_pool
from torch_geometric.utils import subgraph, to_torch_csr_tensor

from graphssl.data.dataset import Dataset
from graphssl.data.load import load_data
from graphssl.inputs.schema import fit_schema

Epoch = Callable[[], float]
View = tuple[Tensor, Tensor, Tensor]  # Features, edge index, and each node's graph.


def tensors(data: Dataset) -> tuple[Tensor, Tensor]:
    features = fit_schema(data).encode(data).nodes
    x = torch.from_numpy(features if isinstance(features, np.ndarray) else features.toarray())
    return x, torch.from_numpy(np.stack([data.edges.senders, data.edges.receivers]).astype(np.int64))


def glorot(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, nn.Linear):
            nn.init.xavier_uniform_(module.weight)
            nn.init.zeros_(module.bias)


class GCN(nn.Module):
    def __init__(self, inputs: int, width: int, cached: bool) -> None:
        super().__init__()
        self.conv, self.activation = GCNConv(inputs, width, cached=cached), nn.PReLU()

    def forward(self, x: Tensor, adjacency: Tensor) -> Tensor:
        return self.activation(self.conv(x, adjacency))


def dgi(data: Dataset, settings: dict, style: str, device: str) -> Epoch:
    tuned = style != "usual"
    x, adjacency = (tensor.to(device) for tensor in tensors(data))
    if tuned:
        adjacency = to_torch_csr_tensor(adjacency, size=(len(x), len(x)))
    model = DeepGraphInfomax(
        settings["width"],
        GCN(x.shape[1], settings["width"], cached=tuned),
        summary=lambda z, *_: z.mean(dim=0).sigmoid(),
        corruption=lambda x, adjacency: (x[torch.randperm(len(x), device=device)], adjacency),
    ).to(device)
    nn.init.uniform_(model.weight, -(6**0.5) / settings["width"], 6**0.5 / settings["width"])
    optimizer = torch.optim.Adam(model.parameters(), settings["lr"], fused=tuned)
    best = {"loss": float("inf")}

    def epoch() -> float:
        optimizer.zero_grad()
        loss = model.loss(*model(x, adjacency)) / 2
        loss.backward()
        optimizer.step()
        if (value := loss.item()) < best["loss"]:
            best.update(loss=value, weights=copy.deepcopy(model.encoder.state_dict()))
        return value

    return epoch


class GIN(nn.Module):
    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            GINConv(nn.Sequential(nn.Linear(size, width), nn.ReLU(), nn.Linear(width, width)))
            for size in [inputs] + [width] * (depth - 1)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(depth))
        joined = depth * width
        self.projection = nn.Sequential(nn.Linear(joined, joined), nn.ReLU(), nn.Linear(joined, joined))
        glorot(self)

    def forward(self, view: View, graphs: int) -> Tensor:
        x, edge_index, batch = view
        pooled = []
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(conv(x, edge_index).relu())
            pooled.append(global_add_pool(x, batch, graphs))
        return self.projection(torch.cat(pooled, dim=1))


def nt_xent(a: Tensor, b: Tensor, temperature: float) -> Tensor:
    z = functional.normalize(torch.cat([a, b]))
    logits = (z @ z.T / temperature).fill_diagonal_(-torch.inf)
    return functional.cross_entropy(logits, torch.arange(len(z), device=z.device).roll(len(a)))


def drop_nodes(x: Tensor, edge_index: Tensor, batch: Tensor, rate: float) -> View:
    keep = torch.rand(len(x), device=x.device) >= rate
    return x[keep], subgraph(keep, edge_index, relabel_nodes=True, num_nodes=len(x))[0], batch[keep]


def each_graph(data: Dataset) -> list[tuple[Tensor, Tensor]]:
    x, edge_index = tensors(data)
    starts = np.cumsum(data.n_node) - data.n_node
    parts = x.split(data.n_node.tolist()), edge_index.split(data.n_edge.tolist(), dim=1), starts
    return [(features, edges - start) for features, edges, start in zip(*parts, strict=True)]


def views_per_graph(data: Dataset, size: int, rate: float, device: str) -> Callable[[], Iterator]:
    graphs = [(x, edges, torch.zeros(len(x))) for x, edges in each_graph(data)]

    class Pairs(torch.utils.data.Dataset):
        def __len__(self) -> int:
            return len(graphs)

        def __getitem__(self, index: int) -> list[Data]:
            return [Data(*drop_nodes(*graphs[index], rate)[:2]) for _ in range(2)]

    loader = DataLoader(Pairs(), size, shuffle=True)

    def batches() -> Iterator:
        for pair in loader:
            first, second = (view.to(device) for view in pair)
            yield *((view.x, view.edge_index, view.batch) for view in (first, second)), first.num_graphs

    return batches


def views_per_batch(data: Dataset, size: int, rate: float, device: str) -> Callable[[], Iterator]:
    loader = DataLoader([Data(x, edges) for x, edges in each_graph(data)], size, shuffle=True)

    def batches() -> Iterator:
        for batch in loader:
            whole = tuple(tensor.to(device) for tensor in (batch.x, batch.edge_index, batch.batch))
            yield drop_nodes(*whole, rate), drop_nodes(*whole, rate), batch.num_graphs

    return batches


def views_without_loader(data: Dataset, size: int, rate: float, device: str) -> Callable[[], Iterator]:
    x, edge_index = (tensor.to(device) for tensor in tensors(data))
    n_node, n_edge = (torch.from_numpy(counts).to(device) for counts in (data.n_node, data.n_edge))
    first_node, first_edge = n_node.cumsum(0) - n_node, n_edge.cumsum(0) - n_edge

    def rows(first: Tensor, counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        shift, owner = first - (counts.cumsum(0) - counts), torch.repeat_interleave(counts)
        return torch.arange(len(owner), device=device) + shift[owner], owner, shift

    def batches() -> Iterator:
        for members in torch.randperm(len(n_node), device=device).tensor_split(-(-len(n_node) // size)):
            nodes, batch, shift = rows(first_node[members], n_node[members])
            edges, owner, _ = rows(first_edge[members], n_edge[members])
            whole = x[nodes], edge_index[:, edges] - shift[owner], batch
            yield drop_nodes(*whole, rate), drop_nodes(*whole, rate), len(members)

    return batches


def graphcl(data: Dataset, settings: dict, style: str, device: str) -> Epoch:
    make_batches = {"usual": views_per_graph, "tuned": views_per_batch, "custom": views_without_loader}[style]
    batches = make_batches(data, settings["batch_size"], settings["augment_rate"], device)
    model = GIN(fit_schema(data).width, settings["width"], settings["depth"]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), settings["lr"], fused=style != "usual")

    def epoch() -> float:
        losses = []
        for first, second, graphs in batches():
            optimizer.zero_grad()
            loss = nt_xent(model(first, graphs), model(second, graphs), settings["temperature"])
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean().item()

    return epoch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", type=json.loads, help="The flags of graphssl pretrain, as JSON.")
    parser.add_argument("style", choices=["usual", "tuned", "custom"])
    parser.add_argument("device")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    settings = arguments.settings
    torch.manual_seed(0)
    build = {"dgi": dgi, "graphcl": graphcl}[settings["method"]]
    epoch = build(load_data(settings["data"]), settings, arguments.style, arguments.device)
    loss = epoch()
    began = time.perf_counter()
    for _ in range(settings["epochs"] - 1):
        loss = epoch()
    seconds = (time.perf_counter() - began) / (settings["epochs"] - 1)
    arguments.out.write_text(json.dumps({"seconds_per_epoch": seconds, "loss": loss}))


if __name__ == "__main__":
    main()
