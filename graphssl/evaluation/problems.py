"""One split of one task: what training may see, and the questions that validation and testing ask."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from graphssl.config.finetuning import LinkSettings
from graphssl.data.columns import Matrix
from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits.constraints import Constraints
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import link_types, links_of, training_graph
from graphssl.data.splits.rules import SplitRule
from graphssl.data.subsets import nodes_of, pair_keys, without_rows
from graphssl.data.targets import GivenLinks, HeldLinks, Split, Target
from graphssl.evaluation.metrics import Metric, Outputs, Truth
from graphssl.evaluation.supervised.labels import LabelTask
from graphssl.evaluation.supervised.links import LinkTask, LinkTypeTask, link_targets
from graphssl.evaluation.supervised.objective import Supervised, TaskSetup
from graphssl.features.schema import Inputs, Schema
from graphssl.inference.embedding import Embedder
from graphssl.inference.prediction import predict_pairs, predict_rows
from graphssl.nn.encoder import Encoder
from graphssl.nn.snapshot import Snapshot
from graphssl.sampling.choice import SamplingSpec
from graphssl.sampling.targets import NodeTargets

Part: TypeAlias = Literal["validation", "test"]
Answerer: TypeAlias = Callable[[Snapshot, Snapshot], Outputs]  # Of an encoder and a head.
Rows: TypeAlias = Int[np.ndarray, " rows"]
# MRR ranks each link among this many non-edges, unless the data brings its own.
RIVALS = 100


class EvalSet(NamedTuple):
    truth: Truth
    items: Rows  # A number for each node, graph or pair, the same in every split.
    asked: np.ndarray  # Rows, or pairs: for MRR a link's and then its rivals'.


class Encoding(NamedTuple):
    # From what training sees: a checkpoint's schema, or a new one.
    schema: Callable[[Dataset], Schema]
    encode: Callable[[Schema, Dataset], Inputs]
    # A resumed run of format 1 fits a new schema on its training nodes alone.
    format_1_schema: Callable[[Dataset, Rows], Schema] | None = None


@dataclass(frozen=True, eq=False)
class LabelProblem:
    """If it is `inductive`, the test nodes or graphs are absent until they are scored."""

    data: Dataset
    encoding: Encoding
    metric: Metric
    level: Level
    target: Target
    split: Split
    inductive: bool
    seed: int
    constraints: Constraints = field(default_factory=Constraints)

    pairs: ClassVar[None] = None

    @property
    def outputs(self) -> int:
        return len(self.target.names)

    @cached_property
    def seen(self) -> Dataset:
        return without_rows(self.data, self.level, self.split.test) if self.inductive else self.data

    @cached_property
    def _present(self) -> Rows:
        """The rows of `data` that `seen` has."""
        return np.setdiff1d(np.arange(self.data.count(self.level)), self.split.test if self.inductive else [])

    @cached_property
    def schema(self) -> Schema:
        if self.data.format_1 and self.encoding.format_1_schema:
            train = np.searchsorted(self._present, self.split.train)
            return self.encoding.format_1_schema(self.seen, nodes_of(self.seen, self.level, train))
        return self.encoding.schema(self.seen)

    @property
    def inputs(self) -> Inputs:
        return self.encoding.encode(self.schema, self.seen)

    @cached_property
    def parts(self) -> Split:
        """The split of the training loop, which needs a validation part unless nothing is tested."""
        if not len(self.split.test):
            return self.split
        return self.constraints.with_validation(self.split, self.target.strata(), self.seed)

    def questions(self, part: Part) -> EvalSet:
        rows = getattr(self.parts, part)
        return EvalSet(self.target.values[rows], rows, rows)

    def represent(self, function: Callable[[Dataset, Inputs], Matrix]) -> Matrix:
        """A row for each node or graph of `data`. Only those of absent ones come from the whole of it."""
        seen = function(self.seen, self.inputs)
        if not self.inductive:
            return seen
        parts = [seen, function(self.data, self.encoding.encode(self.schema, self.data))[self.split.test]]
        if any(map(sparse.issparse, parts)):
            joined = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
        else:
            joined = np.vstack(parts)
        return joined[np.argsort(np.append(self._present, self.split.test))]

    @property
    def train(self) -> Rows:
        """Rows of `seen`."""
        return np.searchsorted(self._present, self.parts.train)

    def work(self, encoder: Encoder) -> SamplingSpec:
        graphs = np.unique(self.train if self.level == "graph" else self.seen.graph_of_node[self.train])
        targets = partial(NodeTargets, self.inputs.data, self.train)
        return SamplingSpec(self.inputs, encoder.load(), targets, graphs, is_validated=True)

    def objective(self, setup: TaskSetup, rng: np.random.Generator) -> Supervised:
        target = replace(self.target, values=self.target.values[self._present])
        return LabelTask(setup, self.seen, self.level, target, self.train, rng)

    def answerer(self, part: Part) -> Answerer:
        data, rows = self.data, self.questions(part).asked
        if part == "validation":
            data, rows = self.seen, np.searchsorted(self._present, rows)
        embedder = Embedder(self.encoding.encode(self.schema, data), self.level, rows).kept()
        return lambda encoder, head: predict_rows(head, embedder(encoder), self.target.kind)


@dataclass(frozen=True, eq=False)
class LinkProblem:
    partners: LinkCandidates
    encoding: Encoding
    metric: Metric
    rule: SplitRule
    links: GivenLinks
    options: LinkSettings
    seed: int

    level: ClassVar[Level] = "node"
    train: ClassVar[slice] = slice(None)

    @property
    def data(self) -> Dataset:
        return self.partners.data

    @property
    def pairs(self) -> Literal["directed", "undirected"]:
        return "directed" if self.data.directed else "undirected"

    @cached_property
    def target(self) -> Target | None:
        """The types of the training links, if those are what is predicted."""
        return link_types(self.data, links_of(self.seen)[0]) if self.options.link_target == "type" else None

    @property
    def outputs(self) -> int:
        return len(self.target.names) if self.target else 1

    @cached_property
    def seen(self) -> Dataset:
        return training_graph(self.data, self.rule, self.links)

    @cached_property
    def schema(self) -> Schema:
        return self.encoding.schema(self.seen)

    @property
    def inputs(self) -> Inputs:
        return self.encoding.encode(self.schema, self.seen)

    @cached_property
    def _questions(self) -> dict[Part, EvalSet]:
        held: dict[Part, HeldLinks] = {"validation": self.links.validation, "test": self.links.test}
        return {part: link_questions(links, self.partners, self.metric, self.seed) for part, links in held.items()}

    def questions(self, part: Part) -> EvalSet:
        return self._questions[part]

    def answer(self, part: Part, score: Callable[[np.ndarray], Float[np.ndarray, "pairs ..."]]) -> Outputs:
        """From a function of pairs."""
        asked = self.questions(part).asked
        return score(asked.reshape(-1, 2)).reshape(len(asked), -1)

    def work(self, encoder: Encoder) -> SamplingSpec:
        def targets() -> NodeTargets:
            return link_targets(self.options, self.inputs.data, links_of(self.seen)[0], self.partners)

        return SamplingSpec(self.inputs, encoder.load(), targets, is_whole=True, is_validated=True)

    def objective(self, setup: TaskSetup, rng: np.random.Generator) -> Supervised:
        arguments = setup, self.options, self.inputs.data, links_of(self.seen)[0]
        return LinkTypeTask(*arguments, self.target) if self.target else LinkTask(*arguments, self.partners)

    def answerer(self, part: Part) -> Answerer:
        embedder, kind = Embedder(self.inputs, "node").kept(), self.metric.kind
        return lambda encoder, head: self.answer(
            part, lambda pairs: predict_pairs(head, embedder(encoder), pairs, kind)
        )


Problem: TypeAlias = LabelProblem | LinkProblem


def link_questions(held: HeldLinks, partners: LinkCandidates, metric: Metric, seed: int) -> EvalSet:
    pairs = held.pairs
    if metric.kind != "links":
        types = link_types(partners.data, pairs)
        return EvalSet(types.values[types.labelled], pair_keys(pairs[types.labelled]), pairs[types.labelled])
    if metric.name == "mrr":
        rng = np.random.default_rng([seed, 4])
        rivals = partners.rivals(pairs[:, 0], RIVALS, rng) if held.rivals is None else held.rivals
        asked = np.stack(np.broadcast_arrays(pairs[:, :1], np.column_stack([pairs[:, 1], rivals])), axis=-1)
        return EvalSet(np.ones((len(pairs), 1)), pair_keys(pairs), asked)
    assert held.negatives is not None
    asked = np.vstack([pairs, held.negatives])
    return EvalSet(1.0 * (np.arange(len(asked)) < len(pairs))[:, None], pair_keys(asked), asked)
