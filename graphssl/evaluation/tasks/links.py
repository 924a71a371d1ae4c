"""Predicting whether two nodes are linked, or the type of their link."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np
from jaxtyping import Float, Int

from graphssl.config.finetuning import FinetuneSettings, LinkSettings
from graphssl.data.dataset import Dataset
from graphssl.data.recognition.link_index import LinkIndex
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import link_rule, link_types, links_of, split_links, training_graph
from graphssl.data.splits.rules import SplitRule
from graphssl.data.subsets import pair_keys
from graphssl.data.targets import GivenLinks, HeldLinks, Target
from graphssl.errors import InputError
from graphssl.evaluation import format_1_leaks
from graphssl.evaluation.featurizer import Featurizer
from graphssl.evaluation.metrics import Metric, Outputs
from graphssl.evaluation.predictors.base import Predictor
from graphssl.evaluation.predictors.heuristics import AdamicAdar, CommonNeighbours, ThreeStepPaths
from graphssl.evaluation.predictors.representations import (
    EncoderRepresentation,
    PropagatedFeatures,
    RawFeatures,
    Untrained,
)
from graphssl.evaluation.predictors.trained_head import TrainedHead
from graphssl.evaluation.tasks.base import (
    EvalSet,
    ForwardPass,
    HeldOutLeakError,
    Part,
    Splitter,
    Task,
    choose_metric,
)
from graphssl.evaluation.tasks.link_objectives import LinkObjective, LinkTypeObjective, link_targets
from graphssl.evaluation.tasks.objective import SupervisedObjective, SupervisedSetup
from graphssl.features.schema import Schema
from graphssl.inference.embedding import Embedder
from graphssl.inference.prediction import predict_pairs
from graphssl.nn.encoder import Encoder
from graphssl.runs.checkpoint.exposure import Exposure, ExposureOverlap
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.sampling.choice import SamplingSpec
from graphssl.sampling.targets import NodeTargets

logger = logging.getLogger(__name__)

# MRR ranks each link among this many non-edges, unless the data brings its own.
RANKING_NEGATIVES = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class LinkTask(Task):
    """Link prediction. The held-out `links` are absent from the graph that training sees."""

    name = "link"
    level = "node"

    candidates: LinkCandidates
    links: GivenLinks
    options: LinkSettings

    @classmethod
    def splitter(
        cls,
        data: Dataset,
        settings: FinetuneSettings,
        featurizer: Featurizer,
        held: SavedSplit | None,
        verbose: bool,
    ) -> Splitter:
        main = settings.main
        if held and data.directed != featurizer.schema(data).directed:
            raise InputError(
                "The checkpoint held out links without directions. Leave out `directed=True`, or pretrain with it."
            )
        _require_link_settings(settings)
        rule, candidates = link_rule(held.rule if held else main.split, data), LinkCandidates(data)
        if settings.links.link_target == "type":
            types = _learnable_types(data, rule)
            target, metric = types, choose_metric(settings, types, None)
        else:
            preferred = data.links.metric if data.links and rule.is_own else None
            target, metric = None, Metric.parse(main.metric or preferred or "roc-auc", "links")
        if verbose and target is None and candidates.sides is not None:
            sizes = np.bincount(candidates.sides)
            logger.info("Every edge joins two sides, of %s and %s nodes, and so does every negative", *sizes)
        if verbose and data.directed and settings.tuning.head == "dot":
            logger.warning("`head='dot'` gives both directions of a pair the same score.")
        build = partial(cls, data=data, featurizer=featurizer, metric=metric, rule=rule, candidates=candidates)

        def draw(seed: int) -> list[Task]:
            links = (
                held.links(data) if held else split_links(candidates, rule, seed, needs_negatives=target is None)
            )
            return [build(links=links, options=settings.links, seed=seed)]

        return Splitter(rule, target, draw)

    @classmethod
    def can_reuse(cls, held: SavedSplit, data: Dataset) -> bool:
        links, index = held.links(data), LinkIndex.of(data)
        for part in (links.validation, links.test):
            assert part.negatives is not None
            if not index.contains(part.pairs.T).all() or index.contains(part.negatives.T).any():
                return False
        return True

    @property
    def varies_with_seed(self) -> bool:
        """Each seed draws its own non-edges."""
        return True

    def saved_split(self) -> SavedSplit:
        return SavedSplit.of(self.name, str(self.rule), self.seed, self.links)

    def without_holdout(self) -> Self:
        nothing = HeldLinks(np.zeros((0, 2), np.int64), np.zeros((0, 2), np.int64))
        return replace(self, links=GivenLinks(nothing, nothing))

    @cached_property
    def visible(self) -> Dataset:
        return training_graph(self.data, self.rule, self.links)

    @cached_property
    def _types(self) -> Target | None:
        """The types of the training links, if those are what is predicted."""
        return link_types(self.data, links_of(self.visible)[0]) if self.options.link_target == "type" else None

    @cached_property
    def _eval_sets(self) -> dict[Part, EvalSet]:
        held: dict[Part, HeldLinks] = {"validation": self.links.validation, "test": self.links.test}
        return {part: link_eval_set(links, self.candidates, self.metric, self.seed) for part, links in held.items()}

    def eval_set(self, part: Part) -> EvalSet:
        return self._eval_sets[part]

    @staticmethod
    def score_pairs(
        eval_set: EvalSet, score: Callable[[Int[np.ndarray, "pairs 2"]], Float[np.ndarray, "pairs ..."]]
    ) -> Outputs:
        """Apply a function of pairs to `eval_set`, and return a row of outputs for each item."""
        return score(eval_set.queries.reshape(-1, 2)).reshape(len(eval_set.queries), -1)

    @property
    def num_outputs(self) -> int:
        return len(self._types.names) if self._types else 1

    @property
    def pairs(self) -> Literal["directed", "undirected"]:
        return "directed" if self.data.directed else "undirected"

    def sampling_spec(self, encoder: Encoder) -> SamplingSpec:
        def targets() -> NodeTargets:
            return link_targets(self.options, self.inputs.data, links_of(self.visible)[0], self.candidates)

        return SamplingSpec(self.inputs, encoder.step_cost(), targets, is_one_batch=True, is_validated=True)

    def objective(self, setup: SupervisedSetup, rng: np.random.Generator) -> SupervisedObjective:
        arguments = setup, self.options, self.inputs.data, links_of(self.visible)[0]
        return (
            LinkTypeObjective(*arguments, self._types)
            if self._types
            else LinkObjective(*arguments, self.candidates)
        )

    def forward_pass(self, eval_set: EvalSet) -> ForwardPass:
        embedder, kind = Embedder(self.inputs, "node").with_cache(), self.metric.kind
        return lambda encoder, head: self.score_pairs(
            eval_set, lambda pairs: predict_pairs(head, embedder(encoder), pairs, kind)
        )

    def head_fields(self, settings: FinetuneSettings) -> dict[str, Any]:
        return {
            "bipartite": self.candidates.sides is not None,
            "validation_messages": self.rule.is_own and not settings.main.no_refit,
        }

    def predictor(self, representation: EncoderRepresentation, settings: FinetuneSettings) -> Predictor[Any]:
        return TrainedHead(representation, settings)

    def baselines(self, settings: FinetuneSettings) -> list[Predictor[Any]]:
        representations = Untrained(settings.architecture), RawFeatures(), PropagatedFeatures()
        baselines = [self.predictor(representation, settings) for representation in representations]
        if self.options.link_target == "existence":
            baselines += [CommonNeighbours(), AdamicAdar()]
            if self.candidates.sides is not None:
                baselines.append(ThreeStepPaths())
        return baselines

    @property
    def hides_test_items(self) -> bool:
        return True

    def exposure(self) -> Exposure:
        hidden = None if self.rule.is_own else self.saved_split()
        return Exposure.of(self.schema, self.data, hidden, validated=self.links.validation.pairs)

    @classmethod
    def require_no_leak(cls, tasks: Sequence[Self], overlap: ExposureOverlap, schema: Schema, reused: bool) -> None:
        if any(task._were_links_seen(overlap, schema, reused) for task in tasks):
            raise HeldOutLeakError(
                "The encoder saw links that this split holds out, so their score would be too high.",
                "hold_out_links",
            )

    def _were_links_seen(self, overlap: ExposureOverlap, schema: Schema, reused: bool) -> bool:
        if overlap.exposure.sample is not None:
            # `replace` makes a copy, so that the graph which `visible` caches is freed with it.
            return not reused and format_1_leaks.saw_held_out(
                overlap.exposure, schema, self.data, replace(self).visible, own_links=self.rule.is_own
            )
        parts = [(self.links.validation.pairs, False), (self.links.test.pairs, True)]
        seen = np.vstack([pairs[overlap.saw_links(pairs, or_validated=is_test)] for pairs, is_test in parts])
        if len(seen) and self.rule.is_own:  # A data set may test a pair that is also a training link.
            return not LinkIndex.of(self.data).contains(seen.T).all()
        return len(seen) > 0


def link_eval_set(held: HeldLinks, candidates: LinkCandidates, metric: Metric, seed: int) -> EvalSet:
    """Return the held-out links with their types, or with the negatives that the metric needs."""
    pairs = held.pairs
    if metric.kind != "links":
        types = link_types(candidates.data, pairs)
        return EvalSet(types.values[types.labelled], pair_keys(pairs[types.labelled]), pairs[types.labelled])
    if metric.name == "mrr":
        rng = np.random.default_rng([seed, 4])
        negatives = (
            candidates.ranking_negatives(pairs[:, 0], RANKING_NEGATIVES, rng)
            if held.ranking_negatives is None
            else held.ranking_negatives
        )
        queries = np.stack(np.broadcast_arrays(pairs[:, :1], np.column_stack([pairs[:, 1], negatives])), axis=-1)
        return EvalSet(np.ones((len(pairs), 1)), pair_keys(pairs), queries)
    assert held.negatives is not None
    queries = np.vstack([pairs, held.negatives])
    return EvalSet(1.0 * (np.arange(len(queries)) < len(pairs))[:, None], pair_keys(queries), queries)


def _require_link_settings(settings: FinetuneSettings) -> None:
    if settings.main.inductive:
        raise InputError(
            "`inductive=True` is for nodes and graphs. Held-out links are always absent from training."
        )
    if settings.architecture.two_hop_edges and not settings.links.supervision_messages:
        raise InputError(
            "Two-hop edges give away the links that a step hides. Use an encoder without `two_hop_edges=True`, "
            "or add `supervision_messages=True`."
        )
    if settings.links.link_target == "existence" and settings.main.class_weights != "none":
        raise InputError("Links and non-edges always weigh the same. Leave out `class_weights=`.")


def _learnable_types(data: Dataset, rule: SplitRule) -> Target:
    """Return the types of all links, after checking that they can be learned and scored."""
    if rule.is_own:
        raise InputError(f"The held-out links of {data.name} have no types. Use `split='random:0.85,0.05'`.")
    types = link_types(data, links_of(data)[0])
    if not types.varies(np.flatnonzero(types.labelled)):
        raise InputError(f"The edges of {data.name} have only one type, so there is nothing to learn.")
    return types
