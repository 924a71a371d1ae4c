"""The feature schema: how a data set becomes the encoder's input, fitted once and then stored."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from graphssl.data.columns import Categories, Matrix
from graphssl.data.dataset import Dataset
from graphssl.data.readers.attributes import TYPE_NAMES
from graphssl.errors import InputError
from graphssl.features.fitting import fit_column
from graphssl.features.generated import Constant, Degrees, Identity, Random, Structural, fit_generated
from graphssl.features.identifiers import as_codes, is_id
from graphssl.features.input_features import FittedFeature, InputFeature, OneHot
from graphssl.features.profile import WEIGHTS, FeatureProfile, fit_profile
from graphssl.features.stacking import hstack_dense, hstack_into, hstack_sparse
from graphssl.features.text import is_free_text
from graphssl.features.two_hop import with_two_hop_edges
from graphssl.runtime import memmap

logger = logging.getLogger(__name__)

# Past either bound a dense product is as fast as a sparse one.
DENSE_UP_TO_WIDTH, _DENSE_FROM_DENSITY = 64, 1 / 16
_MOST_SHOWN = 20

Feature: TypeAlias = FittedFeature | Constant | Degrees | Structural | Identity | Random


class InputShape(NamedTuple):
    """What an encoder is built for: the numbers of node features, edge features and edge types."""

    nodes: int
    edges: int = 0
    types: int = 0
    directed: bool = False


@dataclass(frozen=True, eq=False)
class Inputs:
    """A data set as an encoder takes it. Edge arrays have a row for each slot of `data.edges`."""

    schema: "Schema"
    data: Dataset
    nodes: Matrix
    edge_features: Float[np.ndarray, "slots features"] | None
    edge_types: Int[np.ndarray, " slots"] | None  # A blank, unseen or virtual type is -1.


class Schema(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The encoder's inputs, in order, and what the features looked like when it was last trained."""

    features: Annotated[tuple[Feature, ...], msgspec.Meta(min_length=1)]
    fitted_on: Literal["all", "train"] = "all"  # Only format 1 fitted on the training part.
    edge_features: tuple[FittedFeature, ...] = ()
    edge_types: OneHot | None = None
    directed: bool = False
    profile: tuple[FeatureProfile, ...] = ()

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def shape(self) -> InputShape:
        edges = sum(feature.width for feature in self.edge_features)
        return InputShape(self.width, edges, self.edge_types.width if self.edge_types else 0, self.directed)

    @property
    def random_width(self) -> int:
        """The number of last dimensions that training draws anew."""
        return sum(feature.width for feature in self.features if isinstance(feature, Random))

    @property
    def input_features(self) -> list[InputFeature]:
        """The features that are read from a data set's columns, as opposed to generated."""
        return [
            part
            for part in (*self.features, *self.edge_features, self.edge_types)
            if isinstance(part, InputFeature)
        ]

    def profiled(self, data: Dataset) -> "Schema":
        """Return the same encodings, with `data` as what new data is compared with."""
        parts = [part for part in self.input_features if part.on == "node" or data.num_edges]
        parts += [WEIGHTS] if data.edges.is_weighted else []
        return msgspec.structs.replace(self, profile=tuple(fit_profile(part, data) for part in parts))

    def narrow(self, data: Dataset) -> Dataset:
        """Return `data` without the features and directions that the encoder does not take."""
        nodes, edges = (
            [part.find(data) or "" for part in self.input_features if part.on == on] for on in ("node", "edge")
        )
        return data.narrowed(nodes, edges, self.directed)

    def encode(self, data: Dataset, two_hop_cap: int = 0) -> Inputs:
        """Return the encoder's inputs. Node features are float32, and sparse where that is the faster form."""
        for part in self.input_features:
            if part.on == "node" or data.num_edges:
                part.require(data)
        data = self.narrow(data)
        parts = _encoded(self.features, data)
        density = sum(part.size for part in parts) / (data.num_nodes * self.width)
        if self.width <= DENSE_UP_TO_WIDTH or density >= _DENSE_FROM_DENSITY:
            nodes: Matrix = hstack_dense(parts)
        else:
            nodes = hstack_sparse([sparse.csr_array(part) for part in parts])
        del parts

        extended, rows = with_two_hop_edges(data, two_hop_cap) if two_hop_cap else (data, data.edges.row)
        features = types = None
        if self.edge_features:  # The last row, -1, is for virtual edges.
            features = memmap.zeros_anywhere((data.num_edges + 1, self.shape.edges))
            if data.num_edges:
                hstack_into(features[:-1], _encoded(self.edge_features, data))
            features = memmap.take(features, rows)
        if self.edge_types:
            codes = np.append(self.edge_types.codes(data) if data.num_edges else [], -1).astype(np.int32)
            types = memmap.take(codes, rows)
        if 4 * data.num_nodes * self.width > memmap.MOST_BYTES_IN_MEMORY:
            memmap.return_freed_memory()
        return Inputs(self, extended, nodes, features, types)

    def __str__(self) -> str:
        text = ", ".join(map(str, self.features[:_MOST_SHOWN]))
        if (more := len(self.features) - _MOST_SHOWN) > 0:
            text += f" and {more:,} more"
        if not any(part.on == "node" for part in self.input_features):
            text = f"none given, so {text}"
        if self.edge_features:
            text += f"; on edges {', '.join(map(str, self.edge_features))}"
        return f"{text}; edge types from {self.edge_types}" if self.edge_types else text


def _encoded(features: Sequence[Any], data: Dataset) -> list[Matrix]:
    parts = []
    for feature in features:
        with np.errstate(over="ignore"):
            parts.append(part := feature.encode(data).astype(np.float32, copy=False))
        values = part if isinstance(part, np.ndarray) else part.data
        if not all(np.isfinite(values[block]).all() for block in memmap.sweep(values)):
            raise InputError(f"Feature {feature.name!r} has values too large for float32. Rescale them.")
    return parts


def without_ids(data: Dataset, warn: bool = True) -> Dataset:
    """Return `data` without the features that are like ids. A warning names them."""
    kept: dict[str, list[str]] = {"node": [], "edge": []}
    for on, columns in (("node", data.columns), ("edge", data.edges.columns)):
        for name, column in columns.items():
            if not is_id(name, column, on, data):
                kept[on].append(name)
            elif warn:
                logger.warning("%r is not used: it differs for every %s, or nearly, like an id.", name, on)
    return data.narrowed(kept["node"], kept["edge"], data.directed)


def type_column(data: Dataset) -> str | None:
    """Return the edge feature that holds the type: the one named so, or else the only categorical one."""
    found = {name: column for name, column in data.edges.columns.items() if isinstance(column, Categories)}
    names = [name for name in found if name in TYPE_NAMES] or [
        name for name in found if not is_free_text(found[name])
    ]
    if len(names) > 1:
        raise InputError(
            f"{' and '.join(names)} could each be the edge type. "
            "Choose with `type_column=`, or leave the others out with `ignore=`."
        )
    return names[0] if names else None


def fit_schema(
    data: Dataset,
    *,
    generated: tuple[str, ...] = (),
    edges: Literal["features", "types"] | None = None,
    seed: int = 0,
) -> Schema:
    """Fit on every row of `data`, so a split that hides rows must have taken them out.

    The `generated` features join the data's own. Data without either gets one-hot degrees. `edges` says what
    the encoder can make of the edges' columns.
    """
    fitted = [fit_column(name, "node", as_codes(name, column, data)) for name, column in data.columns.items()]
    features = [feature for feature in fitted if feature.width]

    used = list(data.edges.columns) if edges == "features" else []
    if edges == "types" and (name := type_column(data)):
        used = [name]
    data = data.narrowed(list(data.columns), used, data.directed)
    fitted = [
        fit_column(name, "edge", as_codes(name, column, data), edges == "types")
        for name, column in data.edges.columns.items()
    ]
    on_edges = tuple(feature for feature in fitted if feature.width)
    types = next((feature for feature in on_edges if edges == "types" and isinstance(feature, OneHot)), None)
    return Schema(
        (*features, *fit_generated(generated or (() if features else ("degree",)), data, seed)),
        edge_features=on_edges if edges == "features" else (),
        edge_types=types,
        directed=data.directed,
    ).profiled(data)
