"""Removing the links, nodes or graphs that will test an encoder from the data that pretrains it."""

import logging
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from graphssl.config.pretraining import PretrainSettings
from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import link_rule, split_links, training_graph
from graphssl.data.splits.rules import SplitRule
from graphssl.data.subsets import nodes_of, without_rows
from graphssl.errors import InputError
from graphssl.runs.checkpoint.saved_split import SavedSplit

logger = logging.getLogger(__name__)


class PretrainingData(NamedTuple):
    """The data that pretraining sees, and the split whose held-out part it lacks."""

    data: Dataset
    held_out: SavedSplit | None = None
    # A resumed run of format 1 fits its schema on these alone.
    train_nodes: Int[np.ndarray, " train"] | None = None


def labelled_level(data: Dataset) -> Level:
    """Return the level whose labels are the default task: the data's own, unless only the other has labels."""
    return next(iter(data.targets)) if len(data.targets) == 1 and data.is_collection else data.default_level


def hold_out(data: Dataset, settings: PretrainSettings, *, verbose: bool = True) -> PretrainingData:
    """Return `data` without what `hold_out_links` or `inductive` hides. A split that cannot be drawn is refused."""
    options, seed, level = settings.data, settings.run.seed, labelled_level(data)
    if options.hold_out_links and options.inductive:
        raise InputError(
            "`hold_out_links=True` and `inductive=True` each need `split=` for themselves. Give one of them."
        )
    if options.hold_out_links:
        return _without_held_out_links(data, link_rule(options.split, data), seed, verbose)
    if options.inductive:
        return _without_test_rows(data, level, SplitRule.choose(options.split, data, level), seed, verbose)
    if options.split is None or (data.links and level not in data.targets):
        return PretrainingData(data)
    split, *others = SplitRule.choose(options.split, data, level).draw(data, level, seed)
    return PretrainingData(data, None, nodes_of(data, level, split.train) if data.format_1 and not others else None)


def _without_held_out_links(data: Dataset, rule: SplitRule, seed: int, verbose: bool) -> PretrainingData:
    links = split_links(LinkCandidates(data), rule, seed)
    if verbose:
        counts = (f"{len(part.pairs):,}" for part in (links.validation, links.test))
        logger.info("Holding out %s validation and %s test links", *counts)
    return PretrainingData(training_graph(data, rule, links), SavedSplit.of("link", str(rule), seed, links))


def _without_test_rows(data: Dataset, level: Level, rule: SplitRule, seed: int, verbose: bool) -> PretrainingData:
    split, *others = rule.draw(data, level, seed)
    if others:
        raise InputError(
            f"`inductive=True` needs one test part, and {rule} has several. Add `split='random:0.8,0.1'`."
        )
    if verbose:
        logger.info("Holding out %s test %ss", f"{len(split.test):,}", level)
    remaining = without_rows(data, level, split.test)
    train = split.train - np.searchsorted(np.sort(split.test), split.train)
    train_nodes = nodes_of(remaining, level, train) if data.format_1 else None
    return PretrainingData(remaining, SavedSplit.of(level, str(rule), seed, split), train_nodes)
