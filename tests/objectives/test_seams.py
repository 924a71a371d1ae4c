"""What a new method, input module or layer can rely on."""

import subprocess
import sys
from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pytest
from flax import nnx

from graphssl import extend
from graphssl.config.architecture import Architecture
from graphssl.inference import embedding
from graphssl.nn import tensor_names
from graphssl.nn.encoder import Encoder
from graphssl.nn.input_module import InputModule
from graphssl.nn.linear import Linear
from graphssl.nn.task_heads import Head, HeadShape
from graphssl.nn.tensor_names import named_tensors
from graphssl.sampling.cost import step_bytes
from graphssl.sampling.samples import SampleSize
from graphssl.training.objective import WeightedSum
from tests import reference
from tests.graphs import batch_of, inputs_of, random_graph, scramble, typed_graph
from tests.models import KEY, model
from tests.nn.test_encoder import ARCHITECTURES, built

OPTIONS = """
from graphssl.config.options import BatchNeeds, Method, MethodOptions

class StrollOptions(MethodOptions, frozen=True):
    strides: int = 2

    def batch_needs(self):
        return BatchNeeds("walks", walk_steps=self.strides)

METHOD = Method(f"{__package__}.loss:Stroll", StrollOptions, one_graph={"width": 4, "depth": 1}, collection={})
"""
LOSS = """
from graphssl.training.objective import Objective

class Stroll(Objective):
    def __init__(self, setup):
        pass

    def __call__(self, encoder, graph, key):
        return encoder(graph).mean(), {"walk_nodes": 1.0 * graph.globals.tuples.shape[1]}
"""
WITH_A_NEW_FOLDER = """
import sys
import graphssl.objectives
graphssl.objectives.__path__.append(sys.argv[1])
from graphssl.config.pretraining import PretrainRequest
assert PretrainRequest.parse({"method": "short-stroll", "strides": "5"}).value("strides") == 5
assert "jax" not in sys.modules

import networkx as nx
show = lambda row, _: print(row["walk_nodes"])
graphssl.pretrain(nx.cycle_graph(12), "short-stroll", strides=5, encoder="gcn", fan_out=2, epochs=1, on_epoch=show)
"""


def test_a_new_folder_is_a_method_with_its_flags_and_its_kind_of_batch(tmp_path):
    (folder := tmp_path / "short_stroll").mkdir()
    for name, text in {"__init__": "", "options": OPTIONS, "loss": LOSS}.items():
        (folder / f"{name}.py").write_text(text)
    done = subprocess.run([sys.executable, "-c", WITH_A_NEW_FOLDER, tmp_path], capture_output=True, text=True)
    assert done.stdout == "6.0\n", done.stderr


def test_objectives_add_up_and_log_under_their_names():
    graph = random_graph(12, 0)
    ((encoder, dgi), inputs), ((_, edges), _) = (model(graph, name) for name in ("dgi", "masked-edge"))

    @nnx.jit
    def together_and_apart(encoder, both, batch):
        apart = zip((both.terms["dgi"], both.terms["masked-edge"]), jax.random.split(KEY), strict=True)
        return both(encoder, batch, KEY), [term(encoder, batch, key) for term, key in apart]

    both = WeightedSum({"dgi": (1.0, dgi), "masked-edge": (0.25, edges)})
    (total, logged), ((first, of_first), (second, of_second)) = together_and_apart(encoder, both, batch_of(inputs))
    assert total == pytest.approx(first + 0.25 * second)
    assert logged == {
        "dgi/loss": first,
        "dgi/discriminator_accuracy": of_first["discriminator_accuracy"],
        "masked-edge/loss": second,
        "masked-edge/pair_accuracy": of_second["pair_accuracy"],
    }


class LinearInput(InputModule):
    def __init__(self, inputs, width):
        super().__init__(width)
        self.linear = Linear(inputs, width, np.random.default_rng(0))

    def __call__(self, features):
        return self.linear(features)


def test_an_input_module_runs_before_the_backbone_whole_and_by_layer(monkeypatch):
    inputs = inputs_of(graph := random_graph(12, 0))
    shape = Architecture("gcn", 2, 8, jumping_knowledge="concat")
    encoder = scramble(Encoder(inputs.schema.shape, shape, 0, LinearInput(5, 3)))
    x = reference.linear(reference.weights_of(encoder.input_module.linear), inputs.nodes)
    expected = reference.encode(encoder, graph, x)
    np.testing.assert_allclose(embedding.embed(encoder, inputs, "node"), expected, atol=1e-4)
    monkeypatch.setattr(embedding, "MOST_VALUES_AT_ONCE", 0)
    np.testing.assert_allclose(embedding.embed(encoder, inputs, "node"), expected, atol=1e-4)
    assert encoder.embedding_blocks == {"layer_1": slice(0, 8), "layer_2": slice(8, 16)}
    assert "input.linear.weight" in named_tensors(encoder)


def attribute_paths(module):
    return {".".join(map(str, path)) for path, _ in nnx.to_flat_state(nnx.state(module))}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_tensor_of_an_encoder_has_a_name(name):
    encoder, _ = built(typed_graph(9, 0, directed=True), ARCHITECTURES[name])
    assert len(named_tensors(encoder)) == len(attribute_paths(encoder))


def test_a_renamed_attribute_keeps_its_saved_name_or_is_an_error(monkeypatch):
    head = Head(HeadShape("linear", 4, 2), np.random.default_rng(0))
    before = named_tensors(head)
    head.output.kernel = head.output.weight
    del head.output.weight
    with pytest.raises(LookupError, match=r"Linear\.kernel"):
        named_tensors(head)
    monkeypatch.setitem(tensor_names.SAVED_NAMES, Linear, {"kernel": "weight", "bias": "bias"})
    assert named_tensors(head).keys() == before.keys() > {"output.weight"}


def test_a_users_layer_names_its_own_tensors_and_states_its_memory(forget):
    @extend.register_layer("gated")
    class Gated(extend.Layer):
        def __init__(self, shape, rng):
            super().__init__(shape, rng)
            self.gates = nnx.List([Linear(2, 2, rng)])

        @classmethod
        def memory_cost(cls, shape):
            return replace(super().memory_cost(shape), per_slot=104)

    extend.register_layer("plain")(extend.Layer)
    inputs = inputs_of(nx.path_graph(5))
    gated, plain = (Encoder(inputs.schema.shape, Architecture(name, 1, 4), 0) for name in ("gated", "plain"))
    assert set(named_tensors(gated)) == attribute_paths(gated) > {"blocks.0.layer.gates.0.weight"}
    costs = [
        step_bytes(inputs, replace(each.step_cost(), parameters=0), SampleSize(5, 1000)) for each in (gated, plain)
    ]
    assert costs[0] - costs[1] == 4 * 100 * 1000
