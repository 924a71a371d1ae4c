"""Pretraining and fine-tuning from start to end, and the encoder and model that they give."""
