"""Probes and the baselines that a pretrained encoder has to beat."""
