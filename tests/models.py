"""An encoder and an objective, built as a run builds them."""

import jax
import numpy as np
from flax import nnx

import graphssl
from graphssl.config.methods import METHODS
from graphssl.config.pretraining import PretrainRequest
from graphssl.config.registry import import_entry
from graphssl.nn.encoder import Encoder
from graphssl.sampling.choice import build_sampler, resolve_sampler
from graphssl.sampling.packing import assemble
from graphssl.training.needs import sampling_spec
from graphssl.training.objective import Setup
from graphssl.workflows.inputs import fit_inputs

KEY = jax.random.key(0, impl="philox4x32")
STEPS = 4


def model(source, method, **flags):
    """Return an encoder with its objective, and their inputs."""
    return model_and_settings(source, method, **flags)[:2]


def sampled_model(source, method, **flags):
    """Return an encoder with its objective, and the sampler that a run would have."""
    pair, inputs, settings = model_and_settings(source, method, **flags)
    work = sampling_spec(inputs, pair[0], settings)
    return pair, build_sampler(work, resolve_sampler(work, settings.run, settings.explicit))


def batch_at(sampler, step=0, level=0, shard=0):
    drawn = sampler.draw(0, step, shard)
    return assemble(sampler.table, jax.device_put(sampler.pack(drawn, sampler.level(drawn) + level)))


def model_and_settings(source, method, **flags):
    data = graphssl.load_data(source)
    settings = PretrainRequest.parse({"method": method, "width": 8, **flags}).resolve(collection=data.is_collection)
    inputs = fit_inputs(data, settings)
    encoder = Encoder(inputs.schema.shape, settings.architecture, 0)
    setup = Setup(encoder, inputs, settings.options, STEPS, np.random.default_rng(0))
    return (encoder, import_entry(METHODS[method].objective)(setup)), inputs, settings


@nnx.jit
def loss_of(pair, batch):
    return pair[1](pair[0], batch, KEY)[0]


@nnx.jit
def loss_and_gradients(pair, batch):
    return nnx.value_and_grad(lambda pair: pair[1](pair[0], batch, KEY)[0])(pair)
