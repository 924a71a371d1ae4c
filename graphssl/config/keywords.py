"""The keywords of the public functions, as types for editors and type checkers.

Nothing reads them at run time: there the settings' groups convert and check every value, and also accept the
options of methods that users register. A function's type lists the keywords that its signature does not name.
`tests/api/test_keywords.py` keeps these types and the groups in agreement.
"""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

PathLike: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
Task: TypeAlias = Literal["node", "link", "graph"]
_Rates: TypeAlias = float | Sequence[float]
_Counts: TypeAlias = int | Sequence[int]
_File: TypeAlias = Literal["data", "nodes", "features", "graph-labels"]
_NodeFeature: TypeAlias = Literal["constant", "degree", "random", "identity", "structural"]


class LoadKeywords(TypedDict, total=False):
    """The further keywords of `graphssl.load_data` and `graphssl.inspect`."""

    keep: Names
    allow_drift: Names
    bipartite: bool
    unipartite: bool
    bipartite_ends: Names
    unipartite_ends: Names
    id_case: Literal["keep", "ignore"] | None
    layout: Literal["edge-list", "adjacency-matrix", "adjacency-list"] | None
    unlabelled: str | float | Sequence[str | float]
    weight_column: str | None
    type_column: str | None
    time_column: str | None
    graph_column: str | None
    smiles_column: str | None
    split_column: str | None
    categorical: Names
    add_missing_nodes: bool
    header: _File | Sequence[_File]
    no_header: _File | Sequence[_File]
    decimal: Literal["point", "comma"] | None
    date_order: Literal["day-first", "month-first"] | None


class _TableKeywords(LoadKeywords, total=False):
    features: Any
    graph_labels: Any
    ignore: Names
    directed: bool | None
    id_column: str | None
    source_column: str | None
    destination_column: str | None


class ReadKeywords(_TableKeywords, total=False):
    """Every keyword that says how data is read."""

    nodes: Any
    label: Names


class _TrainingKeywords(_TableKeywords, total=False):
    node_features: _NodeFeature | Sequence[_NodeFeature]
    inductive: bool | None
    patience: int
    batch_size: int
    weight_decay: float
    save_every: float
    # How steps get their batches, and where they run.
    sampler: Literal["auto", "full", "neighbor", "cluster", "saint"]
    fan_out: _Counts
    clusters: int | None
    saint_by: Literal["node", "edge", "walk"] | None
    walk_length: int | None
    epoch_steps: int | None
    devices: int | None
    memory: float | None
    precision: Literal["auto", "float32", "bfloat16"]
    # The encoder's architecture.
    norm: Literal["none", "batch", "layer", "pair"]
    activation: Literal["relu", "prelu", "elu"]
    linear_output: bool
    dropout: float
    input_dropout: float | None
    drop_edge: float
    residual: bool
    jumping_knowledge: Literal["none", "concat", "max"]
    share_weights: bool
    virtual_node: bool
    two_hop_edges: bool
    two_hop_cap: int
    readout: Literal["sum", "mean", "max"]
    aggregation: Literal["mean", "sum", "max"]
    heads: int
    attention_dropout: float
    propagation_steps: int
    teleport: float
    bases: int


class _PretextKeywords(_TrainingKeywords, total=False):
    schedule: Literal["constant", "cosine"]
    # These are options of single methods. One that is not listed works all the same, but a type checker objects.
    augment: Names
    augment_rate: _Rates
    second_view_rate: _Rates
    augment_mode: Literal["compose", "random"]
    mask_unit: Literal["dimension", "node"]
    mask_rate: float
    replace_rate: float
    gamma: float
    temperature: float
    contrast_nodes: int
    momentum: float
    predictor_width: int
    decorrelation: float
    context_form: Literal["pairs", "ring"]
    hops: int
    negatives: int
    ring: _Counts


class _ScoringKeywords(_TrainingKeywords, total=False):
    depth: int
    width: int
    probe: Literal["logistic", "svm", "knn", "forest", "head"]
    label_type: Literal["classes", "multi-label", "regression"] | None
    positive_class: str | int | bool | None
    class_weights: Literal["none", "balanced"]
    # Link prediction.
    link_target: Literal["existence", "type"]
    negative_sampling: Literal["uniform", "degree", "hard"]
    negative_ratio: int
    supervision_rate: float
    supervision_messages: bool


class PretrainKeywords(_PretextKeywords, total=False):
    """The further keywords of `graphssl.pretrain`."""

    no_probe: bool


class FinetuneKeywords(_ScoringKeywords, total=False):
    """The further keywords of `graphssl.finetune`."""

    checkpoint: PathLike | None
    no_refit: bool
    head: Literal["linear", "mlp", "dot", "bilinear", "concat"]
    head_width: int
    encoder_lr: float
    curriculum: Literal["none", "rarity", "disagreement", "distance", "loss"]
    curriculum_start: float
    curriculum_epochs: int


class CompareKeywords(_PretextKeywords, _ScoringKeywords, total=False):
    """The further keywords of `graphssl.compare`."""

    encoder: str
    lr: float
    no_budgets: bool
    no_scratch: bool
    tuning_epochs: int | None
