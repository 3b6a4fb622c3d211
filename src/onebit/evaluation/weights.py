"""Importance weights, weighted means and the effective sample size."""

import math
from typing import NamedTuple, Self

import numpy as np

from onebit.engine.arrays import Doubles, Flags


class Weights(NamedTuple):
    """The target's probability over the logger's, for each row."""

    stated: Doubles
    low: Doubles
    high: Doubles
    """The true weight lies from `low` to `high`. They differ if the probabilities were rounded."""
    shares: Doubles
    """How much traffic each row stands for, where the most is 1. They differ if events were dropped."""

    @classmethod
    def exact(cls, weights: Doubles, shares: Doubles | None = None) -> Self:
        return cls(weights, weights, weights, np.ones(len(weights)) if shares is None else shares)


class PointEstimate(NamedTuple):
    value: float
    standard_error: float


def present(values: Doubles) -> Flags | slice:
    """An index of those that are not NaN. Usually all are, and a slice then saves the copies."""
    missing = np.isnan(values)
    return ~missing if missing.any() else slice(None)


def weighted_mean(terms: Doubles, weights: Doubles) -> PointEstimate:
    """NaN where there is no weight, and for the standard error of one term."""
    if not weights.any():
        return PointEstimate(math.nan, math.nan)
    total, count = weights.sum(), len(terms)
    value = float((weights * terms).sum() / total)
    squares = float(np.square(weights / total * (terms - value)).sum())
    return PointEstimate(value, math.sqrt(squares * count / (count - 1)) if count > 1 else math.nan)


def effective_samples(weights: Doubles) -> float:
    if not weights.any():
        return 0.0
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / np.square(scaled).sum())
