"""Which processor machine code is built for, and whose code this one can run."""

from typing import NamedTuple

import numba
from numba.core.registry import cpu_target

_V3 = "x86-64-v3"
_V3_FEATURES = {
    *("64bit", "cmov", "cx16", "sahf", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2"),
    *("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
}


class Target(NamedTuple):
    system: str
    cpu: str
    features: str


def own_target() -> Target:
    """What Numba compiles for in this process: this very processor, unless its settings name another."""
    return Target(*cpu_target.target_context.codegen().magic_tuple())


def portable_target() -> Target:
    """A family of processors that this one belongs to. One that Numba's settings name stands for itself."""
    own = own_target()
    if numba.config.CPU_NAME is not None:
        return own
    present = {each[1:] for each in own.features.split(",") if each.startswith("+")}
    return Target(own.system, _V3 if present >= _V3_FEATURES else "generic", "")
