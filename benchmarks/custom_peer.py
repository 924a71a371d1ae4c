"""The benchmark's workloads in plain PyTorch, with graphssl's own techniques.

Sparse features stay sparse. Messages are CSR products whose gradient uses a stored transpose, on the narrower side
of a linear map. DGI maps the features once for both graphs, GraphMAE never makes the rebuilt features, and batches
are cut out of one big graph. `compile` is `torch.compile` or does nothing, and goes around the dense parts.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_work import Epoch, draw_masked, linear, mlp, nt_xent, tensors, trainer

from graphssl.data.dataset import Dataset

Compile = Callable[[Callable], Callable]
SPARSE_BELOW = 0.2


class Sparse:
    """Where a matrix has entries, which must be in row order, and where its transpose has them."""

    def __init__(self, rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> None:
        self.rows, self.columns, self.shape, self.order = rows, columns, shape, columns.argsort(stable=True)
        self._pattern = self._starts(rows, shape[0]), columns.int()
        self._transposed = self._starts(columns, shape[1]), rows[self.order].int()

    @staticmethod
    def _starts(rows: Tensor, count: int) -> Tensor:
        return functional.pad(rows.bincount(minlength=count).cumsum(0), (1, 0)).int()

    def matrix(self, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(*self._pattern, values, self.shape)

    def transpose(self, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(*self._transposed, values.index_select(0, self.order), self.shape[::-1])


def multiply(matrix: Tensor, x: Tensor) -> Tensor:
    """`matrix @ x`, which would first fill its result with zeros."""
    out = x.new_empty(len(matrix), x.shape[1])
    return torch.addmm(out, matrix, x.contiguous(), beta=0, out=out)


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: object, sparse: Sparse, values: Tensor, x: Tensor) -> Tensor:
        ctx.sparse = sparse
        ctx.save_for_backward(values, x if values.requires_grad else None)
        return multiply(sparse.matrix(values), x)

    @staticmethod
    def backward(ctx: object, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (values, x), of_values = ctx.saved_tensors, None
        if x is not None:
            of_values = torch.sparse.sampled_addmm(ctx.sparse.matrix(values), gradient, x.T, beta=0).values()
        return None, of_values, multiply(ctx.sparse.transpose(values), gradient)


def nonzeros(x: Tensor) -> tuple[Sparse, Tensor]:
    rows, columns = x.nonzero(as_tuple=True)
    return Sparse(rows, columns, tuple(x.shape)), x[rows, columns]


def with_self_loops(edge_index: Tensor, nodes: int) -> Sparse:
    senders, receivers = torch.cat([edge_index, torch.arange(nodes, device=edge_index.device).expand(2, -1)], dim=1)
    order = (receivers * nodes + senders).argsort()
    return Sparse(receivers[order], senders[order], (nodes, nodes))


def glorot(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))


class Layer(nn.Module):
    def __init__(self, inputs: int, width: int, heads: int = 0) -> None:
        super().__init__()
        self.weight, self.bias = glorot(inputs, width), nn.Parameter(torch.zeros(width))
        self.slope = nn.Parameter(torch.full((1,), 0.25))
        if heads:
            self.receiver, self.sender = glorot(heads, width // heads), glorot(heads, width // heads)


def dgi(data: Dataset, settings: dict, compile: Compile, device: str) -> Epoch:
    (x, edge_index, _), width = tensors(data, device), settings["width"]
    adjacency, is_narrow = with_self_loops(edge_index, len(x)), x.shape[1] < width
    scale = adjacency.rows.bincount().rsqrt()
    weights = scale[adjacency.rows] * scale[adjacency.columns]
    features = nonzeros(x) if x.count_nonzero() < SPARSE_BELOW * x.numel() else None
    smoothed = Product.apply(adjacency, weights, x) if is_narrow and not features else None
    model = nn.ModuleList(Layer(size, width) for size in [x.shape[1]] + [width] * (settings["depth"] - 1))
    model.discriminator = nn.Parameter(torch.empty(width, width).uniform_(-(6**0.5) / width, 6**0.5 / width))
    model.to(device)

    def finish(total: Tensor, layer: Layer) -> Tensor:
        return functional.prelu(total + layer.bias, layer.slope)

    @compile
    def loss(positive: Tensor, negative: Tensor) -> Tensor:
        positive, negative = finish(positive, model[-1]), finish(negative, model[-1])
        query = model.discriminator @ positive.mean(dim=0).sigmoid()
        return (functional.softplus(-(positive @ query)).mean() + functional.softplus(negative @ query).mean()) / 2

    between = compile(finish)

    def losses() -> Iterator[Tensor]:
        order, first = torch.randperm(len(x), device=device), model[0].weight
        if smoothed is not None:
            totals = [smoothed @ first, Product.apply(adjacency, weights, x.index_select(0, order)) @ first]
        else:
            mapped = Product.apply(*features, first) if features else x @ first
            totals = [Product.apply(adjacency, weights, rows) for rows in (mapped, mapped.index_select(0, order))]
        for before, layer in pairwise(model):
            totals = [Product.apply(adjacency, weights, between(total, before) @ layer.weight) for total in totals]
        yield loss(*totals)

    return trainer(model, losses, settings, True)


def graphmae(data: Dataset, settings: dict, compile: Compile, device: str) -> Epoch:
    (x, edge_index, _), width, heads = tensors(data, device), settings["width"], settings["heads"]
    (nodes, columns), rate = x.shape, settings["dropout"]
    adjacency, (features, values), lengths = with_self_loops(edge_index, nodes), nonzeros(x), x.norm(dim=1)
    model = nn.ModuleList(Layer(size, width, heads) for size in [columns] + [width] * (settings["depth"] - 1))
    layers, decoder = list(model), Layer(width, width, 1)  # The decoder's weight is the map that precedes it.
    output, token = linear(width, columns), nn.Parameter(torch.zeros(columns))
    model.extend([decoder, output, nn.ParameterList([token])]).to(device)

    def dropped(rows: Tensor, share: float) -> Tensor:
        return torch.where(torch.rand_like(rows) >= share, rows / (1 - share), 0)

    @compile
    def attention(parts: Tensor, receiver: Tensor, sender: Tensor) -> Tensor:
        to, of = ((parts * vector).sum(dim=2) for vector in (receiver, sender))
        logits = functional.leaky_relu(to[adjacency.rows] + of[adjacency.columns], 0.2)
        rows = adjacency.rows[:, None].expand_as(logits)
        highest = torch.zeros_like(to).scatter_reduce(0, rows, logits.detach(), "amax", include_self=False)
        weights = (logits - highest[adjacency.rows]).exp()
        weights = weights / torch.zeros_like(to).index_add(0, adjacency.rows, weights)[adjacency.rows]
        return dropped(weights, settings["attention_dropout"]).T.contiguous()

    def attend(rows: Tensor, layer: Layer) -> list[Tensor]:
        parts = rows.view(nodes, len(layer.sender), -1)
        weights = attention(parts, layer.receiver, layer.sender)
        return [Product.apply(adjacency, *head) for head in zip(weights, parts.unbind(1), strict=True)]

    @compile
    def finish(totals: list[Tensor], layer: Layer, share: float) -> Tensor:
        rows = functional.prelu(torch.cat(totals, dim=1) + layer.bias, layer.slope)
        return dropped(rows, share) if share else rows

    @compile
    def hide(rows: Tensor, masked: Tensor) -> Tensor:
        return dropped(rows, rate).index_fill(0, masked, 0)

    @compile
    def loss(hidden: Tensor, mapped: Tensor, matrix: Tensor, masked: Tensor) -> Tensor:
        hidden = functional.pad(hidden.index_select(0, masked), (0, 1), value=1)
        rebuilt = ((hidden @ (matrix.T @ matrix) * hidden).sum(dim=1) + 1e-12).sqrt()
        cosines = (hidden * mapped.index_select(0, masked)).sum(dim=1) / (rebuilt * lengths[masked] + 1e-12)
        return (1 - cosines).pow(settings["gamma"]).mean()

    def losses() -> Iterator[Tensor]:
        masked, source = draw_masked(nodes, settings, device)
        mapped = Product.apply(features, dropped(values, rate), layers[0].weight)
        rows = torch.cat([mapped, token[None] @ layers[0].weight]).index_select(0, source)
        for layer, following in zip(layers, [*layers[1:], decoder], strict=True):
            rows = finish(attend(rows, layer), layer, 0 if following is decoder else rate) @ following.weight
        matrix = torch.cat([output.weight, output.bias[:, None]], dim=1)
        yield loss(*attend(hide(rows, masked), decoder), Product.apply(features, values, matrix), matrix, masked)

    return trainer(model, losses, settings, True)


class GIN(nn.Module):
    def __init__(self, inputs: int, edge_inputs: int, width: int) -> None:
        super().__init__()
        self.mlp, self.norm = mlp(width if edge_inputs else inputs, width), nn.BatchNorm1d(width)
        if edge_inputs:
            self.map, self.edge = linear(inputs, width), linear(edge_inputs, width)

    def forward(self, x: Tensor, senders: Tensor, receivers: Tensor, edge_attr: Tensor | None) -> Tensor:
        x = x if edge_attr is None else self.map(x)
        messages = x.index_select(0, senders)
        messages = messages if edge_attr is None else (messages + self.edge(edge_attr)).relu()
        return self.norm(self.mlp(x.index_add(0, receivers, messages)).relu())


def graphcl(data: Dataset, settings: dict, compile: Compile, device: str) -> Epoch:
    (x, edge_index, edge_attr), width, depth = tensors(data, device), settings["width"], settings["depth"]
    n_node, n_edge = (torch.as_tensor(counts, device=device) for counts in (data.n_node, data.n_edge))
    first_node, first_edge = n_node.cumsum(0) - n_node, n_edge.cumsum(0) - n_edge
    edge_inputs, projection = 0 if edge_attr is None else edge_attr.shape[1], mlp(depth * width, depth * width)
    layers = [GIN(size, edge_inputs, width) for size in [x.shape[1]] + [width] * (depth - 1)]
    model = nn.ModuleList([*layers, projection]).to(device)

    def spans(first: Tensor, counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        shift, owner = first - (counts.cumsum(0) - counts), torch.repeat_interleave(counts)
        return torch.arange(len(owner), device=device) + shift[owner], owner, shift

    @compile
    def encode(rows: Tensor, ends: Tensor, columns: Tensor | None, batch: Tensor, graphs: int) -> Tensor:
        pooled = []
        for layer in layers:
            rows = layer(rows, ends[0], ends[1], columns)
            pooled.append(rows.new_zeros(graphs, width).index_add(0, batch, rows))
        return projection(torch.cat(pooled, dim=1))

    def view(nodes: Tensor, edges: Tensor, ends: Tensor, batch: Tensor, graphs: int) -> Tensor:
        keep = torch.rand(len(nodes), device=device) >= settings["augment_rate"]
        kept = (keep[ends[0]] & keep[ends[1]]).nonzero()[:, 0]
        columns = None if edge_attr is None else edge_attr.index_select(0, edges[kept])
        return encode(
            x.index_select(0, nodes[keep]), (keep.cumsum(0) - 1)[ends[:, kept]], columns, batch[keep], graphs
        )

    def losses() -> Iterator[Tensor]:
        steps = -(-len(n_node) // settings["batch_size"])
        for members in torch.randperm(len(n_node), device=device).tensor_split(steps):
            nodes, batch, shift = spans(first_node[members], n_node[members])
            edges, owner, _ = spans(first_edge[members], n_edge[members])
            whole = nodes, edges, edge_index[:, edges] - shift[owner], batch, len(members)
            yield nt_xent(view(*whole), view(*whole), settings["temperature"])

    return trainer(model, losses, settings, True)
