"""Made-up messages for a few intents, and ways to play them."""

import numpy as np

TOPICS = {
    "card_arrival": "card arrival delivery post letter waiting sent track",
    "refund": "refund money back return cancel order purchase seller",
    "PinBlocked": "pin blocked locked attempts unlock code wrong forgot",
    "exchange-rate": "exchange rate currency euros dollars convert foreign abroad",
    "close account": "close account delete leave terminate remove quit end",
    "top_up": "top up add funds load balance deposit credit",
}
NAMES = list(TOPICS)
_FILLER = ["please", "my", "the", "how", "can", "i", "is", "help", "why", "today"]


def messages(count, seed=0, noise=0.2):
    """Each has two words of its topic. With chance `noise`, each of those is another topic's."""
    random, words = np.random.default_rng(seed), [each.split() for each in TOPICS.values()]
    for label in random.integers(len(NAMES), size=count).tolist():
        topics = np.where(random.random(2) < noise, random.integers(len(NAMES), size=2), label)
        yield " ".join([*random.choice(_FILLER, 3), *(random.choice(words[k]) for k in topics)]), NAMES[label]


def errors(agent, stream, rename=None):
    """With prompt feedback on each."""
    wrong = []
    for text, label in stream:
        decision = agent.choose(text)
        wrong.append(decision.action != (rename[label] if rename else label))
        agent.learn(decision, not wrong[-1])
    return np.array(wrong)
