"""The first taught rows, kept unscaled until their scaling has settled."""

from itertools import accumulate, pairwise, repeat
from typing import NamedTuple

import numpy as np

from onebit.engine.rows import PackedRawRow
from onebit.engine.state import Size, State

MOST_EXAMPLES, MOST_ENTRIES = 2048, 2**20
RELEARN_AT = frozenset(accumulate(repeat(None, 40), lambda count, _: count + 1 + count // 4, initial=2))
"""The counts at which they are learned again. In all, that costs five times learning them once."""


class Example(NamedTuple):
    row: PackedRawRow
    answer: int


def to_arrays(examples: tuple[Example, ...]) -> State:
    if not examples:
        return {}
    indices, values, absent = zip(*(each.row for each in examples), strict=True)
    return {
        "first_rows.ends": np.cumsum(list(map(len, indices)), dtype=np.int64),
        "first_rows.indices": np.concatenate(indices),
        "first_rows.values": np.concatenate(values),
        "first_rows.absent": np.array(absent),
        "first_rows.answers": np.array([each.answer for each in examples], np.int64),
    }


def from_arrays(arrays: State, size: Size) -> tuple[Example, ...]:
    """Raises ValueError for a row that would take compiled code out of bounds."""
    if "first_rows.ends" not in arrays:
        return ()
    indices, values = (
        arrays["first_rows.indices"].astype(np.int32),
        arrays["first_rows.values"].astype(np.float64),
    )
    spans, absent = pairwise([0, *arrays["first_rows.ends"].tolist()]), arrays["first_rows.absent"].tolist()
    examples = tuple(
        Example((indices[start:end], values[start:end], float(missing)), range(size.actions).index(answer))
        for (start, end), missing, answer in zip(
            spans, absent, arrays["first_rows.answers"].tolist(), strict=True
        )
    )
    is_sound = indices.shape == values.shape == (len(indices),) and not np.isinf(values).any()
    if not (is_sound and ((indices >= 0) & (indices < size.features - 1)).all()):
        raise ValueError("an example has a feature that the model lacks")
    if any(len(np.unique(each.row[0])) < len(each.row[0]) for each in examples):
        raise ValueError("an example has a feature twice")
    return examples
