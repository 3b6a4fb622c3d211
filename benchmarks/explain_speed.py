"""`explain`, with the best action's reasons read, over `predict`. An argument names an embedder."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from support import data
from support.measure import at_most

import onebit

TAUGHT, ASKED = 2000, 100


def workloads(embedder: str | None) -> Iterator[tuple[str, list[Any], list[Any], dict[str, Any]]]:
    random, count = np.random.default_rng(0), TAUGHT + ASKED
    banking = onebit.read(data.locate("text/banking77_train.csv.gz"))
    rows = random.permutation(len(banking))[:count]
    texts = banking.contexts["text"].gather(rows).to_list()
    labels = [banking.actions[label] for label in banking.labels[rows]]
    yield "a short message, 77 actions", texts, labels, {}
    emails = [" ".join(" ".join([text, *random.choice(texts, 40)]).split()[:200]) for text in texts]
    yield "a 200-word e-mail, 77 actions", emails, labels, {}
    classes, centres = random.integers(10, size=count), random.normal(size=(10, 384))
    yield (
        "384 numbers, 10 actions",
        list(centres[classes] + 6 * random.normal(size=(count, 384))),
        classes.tolist(),
        {},
    )
    if embedder:
        yield "an embedded message, 77 actions", texts, labels, {"embedder": embedder}


def best_reasons(agent: Any, context: Any) -> object:
    explanation = agent.explain(context)
    return explanation.reasons[next(iter(explanation.scores))]


def seconds(call: Callable[[Any], object], contexts: list[Any]) -> float:
    started = time.process_time()
    for context in contexts:
        call(context)
    return (time.process_time() - started) / len(contexts)


if __name__ == "__main__":
    print(__doc__)
    for title, contexts, labels, options in workloads(sys.argv[1] if sys.argv[1:] else None):
        print(title)
        for job, policy in (
            ("Classifier", "auto"),
            ("Classifier", "bpa"),
            ("Tagger", "auto"),
            ("Tagger", "bpas"),
        ):
            agent = getattr(onebit, job)(sorted(set(labels)), policy=policy, seed=0, **options)
            for context, label in zip(contexts[:TAUGHT], labels, strict=False):
                agent.teach(context, [label] if job == "Tagger" else label)
            turns = [
                [seconds(call, contexts[TAUGHT:]) for call in (agent.predict, partial(best_reasons, agent))]
                for _ in range(4)
            ]
            predict, explain = np.min(turns, axis=0)
            at_most(f"{job}, {policy}: {1e6 * explain:,.0f} us", explain / predict, 8, "predicts")
