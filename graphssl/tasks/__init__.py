"""Objectives of the downstream tasks. Each owns a head."""
