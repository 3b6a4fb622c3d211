"""Classifiers that learn from one bit: right or wrong."""
