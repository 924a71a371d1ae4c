"""What several methods need of a run, checked before it starts."""

from graphssl.errors import InputError
from graphssl.features.generated import Identity, Random
from graphssl.features.schema import Feature
from graphssl.training.objective import Setup


def predictable_features(setup: Setup) -> list[Feature]:
    """Return the node features that a method can reconstruct. They are the first columns of the input."""
    features: list[Feature] = [
        feature for feature in setup.inputs.schema.features if not isinstance(feature, Identity | Random)
    ]
    if not features:
        raise InputError(
            "This method reconstructs features, and neither identity nor random ones can be predicted. "
            "Add degree or structural to `node_features=`."
        )
    return features


def require_plain_edges(setup: Setup) -> None:
    """Refuse a run in which the edges cannot be the targets: there are none, or two-hop edges give them away."""
    data = setup.inputs.data
    if not data.num_edges:
        raise InputError(f"This method learns from edges, and {data.name} has none. Use `method='masked-feature'`.")
    if setup.encoder.architecture.two_hop_edges:
        raise InputError(
            "This method predicts which nodes are close, and two-hop edges would give that away. "
            "Leave out `two_hop_edges=True`."
        )
