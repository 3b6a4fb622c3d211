"""A little of everything that users do with a default policy, so that all of it gets compiled.

When `tools/check_precompiled.py` finds code that is missing, add a use of it here, by its public name.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import onebit
from onebit import envs
from onebit.classifier.auto.policy import Auto
from onebit.classifier.learner import ClassifierLearner
from onebit.simulation.arguments import Scenario

_NAMES = ["billing", "bugs", "sales"]
_TEXT = "I was charged twice for one order"
_ROWS = np.random.default_rng(0).random((60, 3))
_CONTEXTS = [{"text": f"{_TEXT} {i}", "plan": "abc"[i % 3], "age": i} for i in range(len(_ROWS))]
_LABELS = _NAMES * 20
_MEANS = [0.2, 0.5, 0.8]


def classifier(folder: Path) -> None:
    _use_labels(onebit.Classifier, folder, _LABELS, lambda decision: decision.action == "bugs")
    agent = onebit.Classifier(_NAMES, default_reward=0, max_error=0.1)
    agent.learn(agent.choose(_TEXT), answer="bugs")
    agent.expire(agent.rank(_TEXT, 2)[0])
    (folder / "rows.libsvm").write_text("1 1:0.5 3:1\n2 2:0.5\n" * 10)
    onebit.simulate(folder / "rows.libsvm")
    # What an agent with an embedder does, for which a model would have to be downloaded.
    embedding = ClassifierLearner(Auto(), len(_NAMES), 8, 0, embedding_width=4)
    embedding.policy.after_describing(embedding.model)


def tagger(folder: Path) -> None:
    _use_labels(onebit.Tagger, folder, [[each] for each in _LABELS], lambda decision: list(decision.action))


def recommender(folder: Path) -> None:
    _use_items(onebit.Recommender, folder)
    for environment in (envs.Bernoulli(_MEANS), envs.Logistic(_ROWS, _MEANS), envs.Linear(_ROWS, _MEANS)):
        _compare(environment)
    onebit.simulate(envs.Logistic(_ROWS.reshape(2, -1, 3), _MEANS), rounds=20)  # Its arms change.


def amounts(folder: Path) -> None:
    _use_items(partial(onebit.Recommender, rewards="amount"), folder)


def experiment(folder: Path) -> None:
    objectives: dict[str, Any] = {"bought": "max", "seconds": onebit.Objective("min", sigma="auto")}
    log, model = folder / "experiment.jsonl", folder / "experiment.onebit"
    agent = onebit.Experiment(_NAMES, objectives, control="billing", budget=50, log=log)
    for bought, seconds, _ in _ROWS:
        agent.learn(agent.choose(), {"bought": bought > 0.5, "seconds": seconds})
        agent.result()
    agent.save(model)
    onebit.load(model).choose()
    again = onebit.Experiment(_NAMES, objectives, control="billing")
    again.learn_from(log)
    again.cancel(again.choose())
    again.remove_action("sales")
    again.result()
    for means in (_ROWS[:3], _ROWS[0]):
        _compare(envs.Bernoulli(means), epsilon=0.2)
    onebit.pareto.rank(np.random.default_rng(0).random((1000, 4)))


WARM_UPS: dict[str, Callable[[Path], None]] = {
    each.__name__: each for each in (recommender, amounts, classifier, tagger, experiment)
}
"""The longest first, so that processes that share them out end at about the same time."""


def _use_labels(make: Any, folder: Path, labels: list[Any], feedback: Callable[[Any], Any]) -> None:
    _use(make, folder, feedback)
    agent = make({name: f"all about {name}" for name in _NAMES})
    for context, label in zip(_CONTEXTS, labels, strict=True):
        agent.teach(context, label)
    agent.explain(_CONTEXTS[0])
    _compare((_ROWS, labels))
    onebit.simulate((_CONTEXTS, labels))


def _use_items(make: Any, folder: Path) -> None:
    _use(make, folder, lambda decision: float(decision.action == "bugs"))
    items = {name: {"price": place, "kind": name} for place, name in enumerate(_NAMES)}
    for agent, offer in ((make(items, half_life=100), {}), (make(), {"candidates": items})):
        for context in _CONTEXTS:
            agent.learn(agent.rank(context, 2, **offer)[0], 1)
        agent.estimate(context, **offer)
    thrifty = make(_NAMES, costs=dict(zip(_NAMES, _MEANS, strict=True)), max_mean_cost=0.5)
    thrifty.learn(thrifty.choose(_TEXT), 1)
    # Decisions that wait long are counted as noes, which their late yeses withdraw.
    patient, late = make(_NAMES, default_reward=0), []
    for _ in range(100):
        late.append(patient.choose())
        patient.learn(patient.choose(), 1)
    for decision in late:
        patient.learn(decision, 1)


def _use(make: Any, folder: Path, feedback: Callable[[Any], Any]) -> None:
    """What every agent that takes contexts does."""
    for number, contexts in enumerate[Any]((_CONTEXTS, _ROWS)):
        log, model = folder / f"{number}.jsonl", folder / f"{number}.onebit"
        agent = make(_NAMES, log=log, seed=0)
        for context in contexts:
            decision = agent.choose(context)
            agent.learn(decision, feedback(decision))
        agent.record(context, decision.action)
        agent.predict(context)
        agent.estimate(context)
        agent.explain(context)
        agent.predict_many(contexts)
        agent.estimate_many(contexts)
        agent.save(model)
        onebit.load(model).choose(context)
        make(_NAMES).learn_from(log)
        if agent.kind != "tagger":
            for target in ("auto", make(_NAMES)):
                onebit.evaluate(log, target)


def _compare(data: object, **options: Any) -> None:
    """As `onebit simulate` does when it is given no policy: the default beside a few baselines."""
    policies = Scenario(data, rounds=50, **options).task().default_policies()
    onebit.compare(data, policies, seeds=1, rounds=50, **options)
