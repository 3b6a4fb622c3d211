"""Functions in plain arithmetic. A loop over them is vectorised, and one that calls the C library is not."""

import math

import numpy as np

from onebit.engine.compiler import kernel

_LOG2_E = np.float32(math.log2(math.e))
_SMALLEST_POWER = np.float32(-125.0)
_ZERO, _HALF, _ONE = np.float32(0.0), np.float32(0.5), np.float32(1.0)
# A polynomial for 2^f on [-1/2, 1/2]. Its constant term is 1, so that exp(0) is exact.
_C1, _C2, _C3 = np.float32(0.69314718), np.float32(0.24022349), np.float32(0.05550357)
_C4, _C5 = np.float32(0.00966637), np.float32(0.00133814)
_EXPONENT_BIAS, _MANTISSA_BITS = 127, 23


@kernel
def exp_negative(x: np.float32) -> np.float32:
    """exp(-x) for x >= 0, to a relative 1e-5. From 87 on it is 0, since denormal numbers are slow."""
    power = -x * _LOG2_E
    clipped = power if power > _SMALLEST_POWER else _SMALLEST_POWER
    whole = np.floor(clipped + _HALF)
    f = clipped - whole
    two_to_f = _ONE + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * _C5))))
    two_to_whole = np.int32((np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float32)
    return np.float32(two_to_f * two_to_whole if power > _SMALLEST_POWER else _ZERO)


@kernel
def rough_log(x: float) -> float:
    """ln(x) for x >= 1, to within 0.006, from the exponent and a parabola through the mantissa."""
    bits = np.float32(x).view(np.int32)
    fraction = (bits & (2**23 - 1)) * 2.0**-23
    return float(((bits >> 23) - 127 + fraction * (1.3466 - 0.3466 * fraction)) * 0.6931471805599453)
