"""From scores to each tag's probability to a set of tags.

A set is the first `count` places of an array `tags`, in order.
A tag that is not allowed scores minus infinity.
"""

from onebit.engine.arrays import Doubles, Generator, Indices, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel, routine
from onebit.engine.random import uniform


@routine
def sort_best_first(keys: Singles, tags: Indices, count: int) -> None:
    """Ties go to the lower number. Shell's sort needs no memory, and most sets are short."""
    gap = 1
    while 9 * gap < count:
        gap = 3 * gap + 1
    while gap > 0:
        for end in range(gap, count):
            tag, place = tags[end], end
            while place >= gap:
                other = tags[place - gap]
                if keys[other] > keys[tag] or (keys[other] == keys[tag] and other < tag):
                    break
                tags[place] = other
                place -= gap
            tags[place] = tag
        gap //= 3


@kernel
def ranked(keys: Singles, threshold: float, tags: Indices) -> int:
    """The allowed tags whose key is at least `threshold`, best first."""
    count = 0
    for k in range(len(keys)):
        if keys[k] >= threshold and keys[k] != FORBIDDEN:
            tags[count] = k
            count += 1
    sort_best_first(keys, tags, count)
    return count


@kernel
def share_places(keys: Singles, ranking: Indices, places: int, probabilities: Doubles) -> None:
    """Probability 1 for the first `places` of the ranking, but tags tied at the cut share the rest."""
    cut = float(keys[ranking[places - 1]]) if places > 0 else -FORBIDDEN
    above, ties = 0, 0
    for k in range(len(keys)):
        above += keys[k] > cut
        ties += keys[k] == cut
    share = (places - above) / max(ties, 1)
    for k in range(len(keys)):
        probabilities[k] = 1.0 if keys[k] > cut else (share if keys[k] == cut else 0.0)


@kernel
def draw_independently(keys: Singles, probabilities: Doubles, generator: Generator, tags: Indices) -> int:
    """Each tag by a toss of its own, ordered by `keys`."""
    count = 0
    for k in range(len(probabilities)):
        if probabilities[k] >= 1.0 or (probabilities[k] > 0.0 and uniform(generator) < probabilities[k]):
            tags[count] = k
            count += 1
    sort_best_first(keys, tags, count)
    return count


@kernel
def draw_at_most(
    limit: int, keys: Singles, probabilities: Doubles, generator: Generator, tags: Indices
) -> int:
    """A set ordered by `keys`, with exactly these probabilities, which must sum to `limit` or less.

    Systematic sampling (Madow 1949): lay the probabilities end to end, and take the tags that lie under
    u, u + 1, u + 2 and so on. So the set's size is their sum, rounded up or down.
    """
    count, ahead = 0, uniform(generator)
    for k in range(len(probabilities)):
        ahead -= probabilities[k]
        if ahead < 0.0 and count < limit:
            tags[count] = k
            count += 1
            ahead += 1.0
    sort_best_first(keys, tags, count)
    return count
