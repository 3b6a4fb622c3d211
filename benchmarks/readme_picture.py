"""Draws the README's picture: `auto` learning to route Banking77, beside tuned Vowpal Wabbit. One seed."""

import numpy as np
from support.chart import Routed, draw_routing
from text_routing import TUNED, Messages, VwRouter, new_router

SEED, SHOWN, LONGEST = 0, 5, 48


def route(messages: Messages) -> list[Routed]:
    router, routed = new_router(messages.names, SEED, embedded=False), []
    for text, label in messages.stream(SEED, embedded=False):
        decision = router.choose(text)
        routed.append(Routed(text, decision.action, decision.action == label))
        router.learn(decision, routed[-1].right)
    return routed


if __name__ == "__main__":
    print(__doc__)
    messages = Messages.read("banking77")
    routed = route(messages)
    right = {
        "onebit, no tuning": np.array([each.right for each in routed]),
        "Vowpal Wabbit, tuned": ~VwRouter(messages, embedded=False).errors(SEED, TUNED[False]),
    }
    last_that_fit = [each for each in routed if len(each.text) <= LONGEST][-SHOWN:]
    draw_routing(last_that_fit, right)
