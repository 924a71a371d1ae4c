"""Probes, trained heads and baselines, behind one interface."""
