"""Baselines that are told the right answer."""
