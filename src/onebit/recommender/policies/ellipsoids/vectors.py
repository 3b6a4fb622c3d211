"""Dense vector operations. Each takes its length from its first vector."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import kernel


@kernel
def inner(first: NDArray[Any], second: NDArray[Any]) -> float:
    total = 0.0
    for j in range(len(first)):
        total += np.float64(first[j]) * second[j]
    return total


@kernel
def length(vector: Doubles) -> float:
    return math.sqrt(inner(vector, vector))


@kernel
def assign(target: NDArray[Any], factor: float, source: NDArray[Any]) -> None:
    """target = factor * source"""
    for j in range(len(target)):
        target[j] = factor * source[j]


@kernel
def multiply(target: Doubles, matrix: Doubles, vector: Doubles) -> None:
    """target = matrix @ vector"""
    for i in range(len(target)):
        target[i] = inner(vector, matrix[i])
