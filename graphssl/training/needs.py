"""From what a method declares that it needs in a batch to the specification of its sampler."""

from dataclasses import replace
from functools import partial
from typing import cast

from graphssl.config.methods import METHODS
from graphssl.config.options import BatchNeeds, MethodOptions
from graphssl.config.pretraining import PretrainSettings
from graphssl.data.dataset import Dataset
from graphssl.features.schema import Inputs
from graphssl.nn.protocol import GraphEncoder
from graphssl.sampling.choice import SamplingSpec
from graphssl.sampling.targets import LinkTargets, NodeTargets, WalkTargets


def sampling_spec(inputs: Inputs, encoder: GraphEncoder, settings: PretrainSettings) -> SamplingSpec:
    """Return what a sampler must know to serve the method of `settings` with this encoder."""
    data, method = inputs.data, METHODS[settings.method]
    needs = cast(MethodOptions, settings.options).batch_needs()
    unsupported = {}
    if not method.scores_targets:
        unsupported["neighbor"] = f"{settings.method} is not registered with scores_targets=True"
    if needs.connected_for:
        unsupported |= dict.fromkeys(
            ("neighbor", "cluster", "saint"), f"{needs.connected_for} needs a connected batch"
        )
    cost = replace(
        encoder.step_cost(),
        passes=needs.passes,
        decoder_hops=needs.decoder_hops,
        head_arrays=needs.head_arrays,
        sequential_views=not data.is_collection and 0 < needs.scored_nodes < data.num_nodes,
    )
    targets = partial(_targets, needs, data)
    # A method that can score a sample assumes no order of the nodes.
    return SamplingSpec(
        inputs, cost, targets, optimize_layout=method.scores_targets, unsupported=tuple(unsupported.items())
    )


def _targets(needs: BatchNeeds, data: Dataset) -> NodeTargets:
    if needs.targets == "links" and data.num_edges:
        return LinkTargets(data, (data.edges.receivers, data.edges.senders))
    return WalkTargets(data, needs.walk_steps) if needs.targets == "walks" else NodeTargets(data)
