"""From what a method declares that it needs in a batch to the specification of its sampler."""

from dataclasses import replace

from msgspec import structs

from graphssl.inputs.schema import Inputs
from graphssl.nn.encoder import Encoder
from graphssl.sampling.choice import Work
from graphssl.sampling.targets import Links, Targets, Walks
from graphssl.settings.methods import METHODS
from graphssl.settings.pretraining import PretrainSettings


def pretraining_work(inputs: Inputs, encoder: Encoder, settings: PretrainSettings) -> Work:
    method, data, options = METHODS[settings.method], inputs.data, structs.asdict(settings.options)

    def targets() -> Targets:
        if method.targets == "links" and data.num_edges:
            return Links(data, (data.edges.receivers, data.edges.senders))
        return Walks(data, options["hops"]) if method.targets == "walks" else Targets(data)

    unfit = {} if method.targets else {"neighbor": f"{settings.method} is not registered with scores_targets=True"}
    if "subgraph" in options.get("augment", ()):
        unfit = dict.fromkeys(("neighbor", "cluster", "saint"), "--augment subgraph needs a connected batch")
    costs = {name: getattr(method, name) for name in ("passes", "decoder_hops", "head_arrays")}
    in_turn = not inputs.data.is_collection and 0 < options.get("contrast_nodes", 0) < inputs.data.num_nodes
    load = replace(encoder.load(), in_turn=in_turn, **costs)
    # A method that can score a sample assumes no order of the nodes.
    return Work(inputs, load, targets, any_layout=bool(method.targets), unfit=tuple(unfit.items()))
