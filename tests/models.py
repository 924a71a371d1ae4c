"""An encoder and an objective, built as a run builds them."""

import jax
import numpy as np
from flax import nnx

import graphssl
from graphssl.api.inputs import fit_inputs
from graphssl.nn.encoder import Encoder
from graphssl.settings.methods import METHODS
from graphssl.settings.pretraining import given_settings, resolve
from graphssl.settings.registry import loaded
from graphssl.training.objective import Setup

KEY = jax.random.key(0, impl="philox4x32")
STEPS = 4


def model(source, method, **flags):
    """The pair, and its inputs."""
    data = graphssl.load_data(source)
    settings = resolve(given_settings({"method": method, "width": 8, **flags}, None), collection=data.is_collection)
    inputs = fit_inputs(data, settings)
    encoder = Encoder(inputs.schema.shape, settings.architecture, 0)
    setup = Setup(encoder, inputs, settings.options, STEPS, np.random.default_rng(0))
    return (encoder, loaded(METHODS[method].objective)(setup)), inputs


@nnx.jit
def loss_of(pair, batch):
    return pair[1](pair[0], batch, KEY)[0]


@nnx.jit
def loss_and_gradients(pair, batch):
    return nnx.value_and_grad(lambda pair: pair[1](pair[0], batch, KEY)[0])(pair)
