"""The Recommender's `auto`, untuned, beside tuned Vowpal Wabbit: late clicks, new items, drift and money.

Each figure is the share of the lift from random play to the best possible. VW is tuned on other seeds.
"""

import sys
from functools import partial

import numpy as np
from support import traffic
from support.measure import at_least

WORLDS = {
    "news, noes at once": (partial(traffic.news, timeout=0), {"changes": True}, 3),
    "news, noes 1,000 rounds late": (partial(traffic.news, timeout=1000), {"changes": True}, 3),
    "news, clicks only": (partial(traffic.news, timeout=None), {"changes": True}, 3),
    "candidates": (traffic.candidates, {"changes": True}, 3),
    "drift": (traffic.drift, {"changes": False}, 5),
    "money": (traffic.money, {"changes": False, "amounts": True}, 10),
}
"""How it is played, onebit's arguments, and how many seeds."""
EXPLORATIONS = "--squarecb --gamma_scale 10", "--squarecb --gamma_scale 1000", "--epsilon 0.1"
VW_OPTIONS = [f"{exploration} -l {rate}" for exploration in EXPLORATIONS for rate in (0.02, 0.5)]
TUNING_SEED = 100


def race(what: str) -> None:
    play, arguments, seeds = WORLDS[what]
    best = max(VW_OPTIONS, key=lambda options: play(traffic.VW(TUNING_SEED, options), TUNING_SEED))
    theirs = np.mean([play(traffic.VW(seed, best), seed) for seed in range(seeds)])
    ours = np.mean([play(traffic.Ours(seed, **arguments), seed) for seed in range(seeds)])
    at_least(what, ours, round(theirs, 2), "", f"VW {theirs:.2f}, with {best}")


if __name__ == "__main__":
    print(__doc__)
    for what in WORLDS:
        if not sys.argv[1:] or any(word in what for word in sys.argv[1:]):
            race(what)
