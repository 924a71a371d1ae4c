"""How a task gets an encoder's inputs from its data."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from graphssl.data.dataset import Dataset
from graphssl.features.schema import Inputs, Schema


class Featurizer(NamedTuple):
    """The two steps from data to inputs.

    Attributes:
        schema: Returns a checkpoint's schema, or fits a new one to the data that training may see.
        encode: Applies a schema to data.
        format_1_schema: Fits a new schema to the training nodes alone, as a resumed run of format 1 did.
    """

    schema: Callable[[Dataset], Schema]
    encode: Callable[[Schema, Dataset], Inputs]
    format_1_schema: Callable[[Dataset, Int[np.ndarray, " nodes"]], Schema] | None = None
