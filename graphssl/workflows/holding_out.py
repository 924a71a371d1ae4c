"""What pretraining may see of its data."""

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
from graphssl.runs.saved_split import SavedSplit

logger = logging.getLogger(__name__)


class Visible(NamedTuple):
    data: Dataset
    held_out: SavedSplit | None = None
    # A resumed run of format 1 fits its schema on these alone.
    train_nodes: Int[np.ndarray, " train"] | None = None


def labelled_level(data: Dataset) -> Level:
    """The default task: that of the kind of data, unless only the other level has labels."""
    return next(iter(data.targets)) if len(data.targets) == 1 and data.is_collection else data.default_level


def visible_part(data: Dataset, settings: PretrainSettings) -> Visible:
    chosen, seed, level = settings.data, settings.run.seed, labelled_level(data)
    if chosen.hold_out_links:
        if chosen.inductive:
            raise InputError(
                "`hold_out_links=True` and `inductive=True` each need `split=` for themselves. Give one of them."
            )
        rule = link_rule(chosen.split, data)
        links = split_links(LinkCandidates(data), rule, seed)
        logger.info(
            "Holding out %s validation and %s test links",
            *(f"{len(p.pairs):,}" for p in (links.validation, links.test)),
        )
        return Visible(training_graph(data, rule, links), SavedSplit.of("link", str(rule), seed, links))
    if not chosen.inductive and (chosen.split is None or (data.links and level not in data.targets)):
        return Visible(data)
    rule = SplitRule.choose(chosen.split, data, level)
    split, *others = rule.draw(data, level, seed)
    if not chosen.inductive:
        return Visible(data, None, nodes_of(data, level, split.train) if data.format_1 and not others else None)
    if others:
        raise InputError(
            f"`inductive=True` needs one test part, and {rule} has several. Add `split='random:0.8,0.1'`."
        )
    logger.info("Holding out %s test %ss", f"{len(split.test):,}", level)
    seen = without_rows(data, level, split.test)
    train = split.train - np.searchsorted(np.sort(split.test), split.train)
    return Visible(
        seen, SavedSplit.of(level, str(rule), seed, split), nodes_of(seen, level, train) if data.format_1 else None
    )
