"""The saved encoder. `docs/checkpoints.md` defines the format."""
