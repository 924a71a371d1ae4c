"""From a `Dataset` to the numbers that an encoder takes, by rules fitted once and stored with it. No JAX."""
