"""BGRL: predict a moving average of the encoder on another view."""
