"""The benchmark's workloads in PyTorch Geometric's stock layers, on dense features.

"usual" is how PyG's examples write it: an edge index, and each graph augmented in the data loader. "tuned" adds
what a careful user would: a cached CSR adjacency, or for GAT cached self loops, the whole batch augmented at
once, and fused Adam.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import DeepGraphInfomax, GATConv, GCNConv, GINConv, GINEConv, global_add_pool
from torch_geometric.utils import add_self_loops, subgraph, to_torch_csr_tensor
from torch_work import Epoch, draw_masked, linear, mlp, nt_xent, tensors, trainer

from graphssl.data.dataset import Dataset


class Stack(nn.Module):
    def __init__(self, convs: list[nn.Module], dropout: float) -> None:
        super().__init__()
        self.convs, self.dropout = nn.ModuleList(convs), nn.Dropout(dropout)
        self.activations = nn.ModuleList(nn.PReLU() for _ in convs)

    def forward(self, x: Tensor, adjacency: Tensor) -> Tensor:
        for conv, activation in zip(self.convs, self.activations, strict=True):
            x = activation(conv(self.dropout(x), adjacency))
        return x


def input_sizes(x: Tensor, settings: dict) -> list[int]:
    return [x.shape[1]] + [settings["width"]] * (settings["depth"] - 1)


def dgi(data: Dataset, settings: dict, tuned: bool, device: str) -> Epoch:
    (x, adjacency, _), width = tensors(data, device), settings["width"]
    if tuned:
        adjacency = to_torch_csr_tensor(adjacency, size=(len(x), len(x)))
    model = DeepGraphInfomax(
        width,
        Stack([GCNConv(size, width, cached=tuned) for size in input_sizes(x, settings)], settings["dropout"]),
        summary=lambda z, *_: z.mean(dim=0).sigmoid(),
        corruption=lambda x, adjacency: (x[torch.randperm(len(x), device=device)], adjacency),
    ).to(device)
    nn.init.uniform_(model.weight, -(6**0.5) / width, 6**0.5 / width)
    return trainer(model, lambda: [model.loss(*model(x, adjacency)) / 2], settings, tuned)


def graphmae(data: Dataset, settings: dict, tuned: bool, device: str) -> Epoch:
    (x, edges, _), width, heads = tensors(data, device), settings["width"], settings["heads"]
    if tuned:
        edges, _ = add_self_loops(edges, num_nodes=len(x))
    options = {"dropout": settings["attention_dropout"], "add_self_loops": not tuned}
    convs = [GATConv(size, width // heads, heads, **options) for size in input_sizes(x, settings)]
    encoder, bridge = Stack(convs, settings["dropout"]), linear(width, width, bias=False)
    decoder, token = GATConv(width, x.shape[1], **options), nn.Parameter(torch.zeros(1, x.shape[1], device=device))
    model = nn.ModuleList([encoder, bridge, decoder, nn.ParameterList([token])]).to(device)

    def losses() -> Iterator[Tensor]:
        masked, source = draw_masked(len(x), settings, device)
        hidden = bridge(encoder(torch.cat([x, token]).index_select(0, source), edges)).index_fill(0, masked, 0)
        rebuilt = decoder(encoder.dropout(hidden), edges).index_select(0, masked)
        yield (1 - functional.cosine_similarity(rebuilt, x[masked])).pow(settings["gamma"]).mean()

    return trainer(model, losses, settings, tuned)


class GIN(nn.Module):
    def __init__(self, example: Data, settings: dict) -> None:
        super().__init__()
        width, sizes = settings["width"], input_sizes(example.x, settings)
        if example.edge_attr is None:
            self.convs = nn.ModuleList(GINConv(mlp(size, width)) for size in sizes)
        else:
            self.maps = nn.ModuleList(linear(size, width) for size in sizes)
            self.convs = nn.ModuleList(
                GINEConv(mlp(width, width), edge_dim=example.num_edge_features) for _ in sizes
            )
        for module in self.convs.modules():  # PyG has drawn its own weights.
            if hasattr(module, "weight"):
                nn.init.xavier_uniform_(module.weight)
                nn.init.zeros_(module.bias)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in sizes)
        self.projection = mlp(len(sizes) * width, len(sizes) * width)

    def forward(self, view: Data, graphs: int) -> Tensor:
        x, edges, pooled = view.x, view.edge_index, []
        for depth, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            x = conv(x, edges) if view.edge_attr is None else conv(self.maps[depth](x), edges, view.edge_attr)
            x = norm(x.relu())
            pooled.append(global_add_pool(x, view.batch, graphs))
        return self.projection(torch.cat(pooled, dim=1))


def drop_nodes(graph: Data, rate: float) -> Data:
    keep = torch.rand(len(graph.x), device=graph.x.device) >= rate
    edges = subgraph(keep, graph.edge_index, graph.edge_attr, relabel_nodes=True, num_nodes=len(keep))
    return Data(graph.x[keep], *edges, batch=None if graph.batch is None else graph.batch[keep])


def each_graph(data: Dataset) -> list[Data]:
    (x, edge_index, edge_attr), n_edge = tensors(data, "cpu"), data.n_edge.tolist()
    attributes = [None] * len(n_edge) if edge_attr is None else edge_attr.split(n_edge)
    starts = np.cumsum(data.n_node) - data.n_node
    parts = x.split(data.n_node.tolist()), edge_index.split(n_edge, dim=1), attributes, starts
    return [Data(rows, edges - start, columns) for rows, edges, columns, start in zip(*parts, strict=True)]


def graphcl(data: Dataset, settings: dict, tuned: bool, device: str) -> Epoch:
    graphs, rate = each_graph(data), settings["augment_rate"]
    model = GIN(graphs[0], settings).to(device)

    class Pairs(torch.utils.data.Dataset):
        def __len__(self) -> int:
            return len(graphs)

        def __getitem__(self, index: int) -> list[Data]:
            return [drop_nodes(graphs[index], rate) for _ in range(2)]

    loader = DataLoader(graphs if tuned else Pairs(), settings["batch_size"], shuffle=True)

    def losses() -> Iterator[Tensor]:
        for batch in loader:
            views = [drop_nodes(batch.to(device), rate) for _ in range(2)] if tuned else batch
            count = (batch if tuned else batch[0]).num_graphs
            yield nt_xent(*(model(view.to(device), count) for view in views), settings["temperature"])

    return trainer(model, losses, settings, tuned)
