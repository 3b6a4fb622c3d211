"""Fails if ordinary use of the default policies compiles anything, or if a first decision is slow.

Run it with the Python that has the wheel and its extra `serve`, or after `onebit compile`. Its uses are
written apart from the warm-up's, with other data and other options, so that a gap there shows.
"""

import ast
import contextlib
import io
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["NUMBA_CACHE_DIR"] = (scratch := tempfile.TemporaryDirectory()).name  # Before Numba reads it.

import numpy as np
import polars as pl
import scipy.sparse
from numba.core import event

import onebit
from onebit.cli import app
from onebit.engine.numba_internals.cache import precompiled_folder

PATIENCE_SECONDS = 15
"""Room for a busy machine. `benchmarks/startup.py` measures the real time."""
FIRST_DECISIONS = [
    "onebit.Classifier(['a', 'b']).choose('hello there')",
    "onebit.Tagger(['a', 'b']).choose('hello there')",
    "onebit.Recommender(['a', 'b']).choose({'hour': 9})",
    "onebit.Experiment(['a', 'b'], {'bought': 'max'}).choose()",
]
FOR_OTHER_POLICIES = {
    "onebit.experiment.auto.bounds._narrow_lifts_now",
    "onebit.recommender.rounds.chance_step",
}

TEAMS = ["cards", "loans", "fraud", "other"]
RANDOM = np.random.default_rng(1)
NUMBERS = RANDOM.normal(size=(300, 70))
LABELS = [TEAMS[each] for each in NUMBERS[:, :4].argmax(axis=1)]
TEXTS = [f"a question about {label}, number {i}, with thanks" for i, label in enumerate(LABELS)]
RECORDS = [
    {"text": text, "day": f"2026-03-{1 + i % 28:02}", "seats": i if i % 9 else None, "new": i % 2 == 0}
    for i, text in enumerate(TEXTS)
]
SPARSE = scipy.sparse.csr_matrix(NUMBERS * (NUMBERS > 1))
CONTEXTS = [TEXTS, RECORDS, NUMBERS, np.asfortranarray(NUMBERS, np.float32), NUMBERS.astype(int).tolist()]


def play(agent, contexts, feedback, **offer):
    """With feedback that comes late, and for some decisions never."""
    waiting = []
    for context, label in zip(contexts, LABELS, strict=True):
        waiting.append((agent.choose(context, **offer), label))
        if len(waiting) == 10:
            for decision, label in reversed(waiting[1:]):
                agent.learn(decision.id, feedback(decision, label))
            (agent.cancel if agent.default_reward is None else agent.expire)(waiting[0][0])
            waiting.clear()
    agent.predict(context, **offer)
    agent.estimate(context, **offer)
    agent.save("agent.onebit")
    onebit.load("agent.onebit").choose(context, **offer)


def use_agents():
    def right(decision, label):
        return decision.action == label

    for number, contexts in enumerate(CONTEXTS):
        for make, feedback in [
            (onebit.Classifier, right),
            (onebit.Tagger, lambda decision, label: [tag for tag in decision.action if tag == label]),
            (onebit.Recommender, right),
            (lambda *a, **k: onebit.Recommender(*a, **k, rewards="amount"), lambda *a: 12.5 * right(*a)),
        ]:
            Path("log.jsonl").unlink(missing_ok=True)
            agent = make(TEAMS, log="log.jsonl", scale=number != 3)
            play(agent, contexts, feedback)
            agent.explain(contexts[0], top=2)
            agent.predict_many(contexts)
            agent.estimate_many(pl.DataFrame(RECORDS) if contexts is RECORDS else contexts)
            agent.add_action("mortgages")
            agent.remove_action("other")
            agent.choose(contexts[0], allowed=TEAMS[:2])
            if agent.kind != "tagger":
                agent.record(contexts[0], "cards", 0.5)
                agent.learn(agent.rank(contexts[0], 2)[1], True)
            if agent.kind != "recommender":
                agent.teach(contexts[0], "cards" if agent.kind == "classifier" else ["cards", "loans"])
            make(TEAMS).learn_from("log.jsonl")
    play(onebit.Classifier({team: f"about {team}" for team in TEAMS}, default_reward=True), TEXTS, right)
    careful = onebit.Classifier(TEAMS, max_error=0.05)
    careful.learn(careful.choose(TEXTS[0]), answer="cards")
    items = {team: {"price": 10.0 * len(team), "blurb": f"our best {team} yet"} for team in TEAMS}
    costs = dict(zip(TEAMS, (0.1, 0.2, 1, 3), strict=True))
    for rewards in ({}, {"rewards": "amount"}):
        play(onebit.Recommender(items, wait_seconds=600, default_reward=0, **rewards), RECORDS, right)
        play(onebit.Recommender(TEAMS, half_life=50, **rewards), [None] * len(LABELS), right)
        play(onebit.Recommender(TEAMS, costs=costs, max_mean_cost=0.4, **rewards), TEXTS, right)
        play(onebit.Recommender(**rewards), RECORDS, right, candidates=items)


def use_experiments():
    for objectives, options in [
        ({"bought": "max"}, {"epsilon": 0.2, "default_reward": 0, "wait_seconds": 60}),
        ({"spent": onebit.Objective("max", sigma="auto")}, {"control": "cards"}),
        ({"good": onebit.Objective("max", guardrail=0.1), "slow": "min"}, {"control": "cards", "budget": 99}),
    ]:
        experiment = onebit.Experiment(TEAMS, objectives, **options)
        for _ in range(150):
            decision = experiment.choose()
            value = 0.9 * (decision.action == "loans") + 0.1 * RANDOM.random()
            experiment.learn(decision, dict.fromkeys(objectives, value))
        str(experiment.result())
        experiment.save("experiment.onebit")
        onebit.load("experiment.onebit").choose()


def use_commands():
    table = pl.DataFrame(RECORDS).with_columns(team=pl.Series(LABELS))
    table.write_csv("tickets.csv")
    table.write_parquet("tickets.parquet")
    table.with_columns(pl.col("team") + "|urgent").write_csv("tags.csv")
    Path("rows.svm").write_text("".join(f"{i % 3} {1 + i % 3}:1 7:{i}\n" for i in range(99)))
    Path("old.vw").write_text("".join(f"{1 + i % 2}:{-(i % 3 == 0)}:0.5 | f{i % 3}\n" for i in range(99)))
    runs = {"model": LABELS, "good": NUMBERS[:, 0] > 0, "seconds": NUMBERS[:, 1]}
    pl.DataFrame(runs).write_csv("runs.csv")
    pl.DataFrame(RANDOM.random((2000, 3)), ["a", "b", "c"]).write_csv("points.csv")
    for command in (
        "simulate digits --seeds 2 --report digits.html",
        "simulate tickets.csv --label team",
        "simulate tickets.parquet --label team --no-scale --no-shuffle",
        "simulate tags.csv --label team --tag-separator |",
        "simulate rows.svm",
        "simulate bernoulli:0.5,0.4 --rounds 200",
        "simulate gaussian:0.5,0.4 --rounds 200",
        "simulate logistic:features=3,arms=5,sets=2 --rounds 200 --policy auto",
        "simulate logistic:features=3,arms=5 --rounds 200",
        "simulate linear:features=3,arms=5 --rounds 200",
        "simulate bernoulli:0.5/0.2,0.3/0.6 --epsilon 0.3",
        "train tickets.csv --label team --out router.onebit",
        "predict router.onebit tickets.csv --top 2",
        "train old.vw --out old.onebit",
        "evaluate old.vw --policy auto --policy uniform --report old.html",
        "front runs.csv --by model --max good --min seconds --control cards --sigma seconds=1",
        "front points.csv --max a --max b --min c",
    ):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            app(command.split(), standalone_mode=False)
    onebit.compare((SPARSE, LABELS), ["auto"], seeds=2)


def entries_with_no_code():
    """Those of the package, outside the published policies, that the warm-up has not reached."""
    package, files = Path(onebit.__file__).parent, [path.name for path in precompiled_folder().iterdir()]
    for path in package.rglob("*.py"):
        module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_bytes())) if ".policies." not in module else ():
            if {"entry", "step"} & set(map(ast.unparse, getattr(node, "decorator_list", ()))):
                name = f"{module}.{node.name}"
                if name not in FOR_OTHER_POLICIES and not any(each.startswith(f"{name}.") for each in files):
                    yield f"{name} has no code"


def compiled_by(*uses):
    with event.install_recorder("numba:compile") as recorder:
        for use in uses:
            use()
    depth = 0
    for _, each in recorder.buffer:
        if each.is_start and not depth:
            function = each.data["dispatcher"].py_func
            yield f"{function.__module__}.{function.__name__} was compiled, for {each.data['args']}"
        depth += 1 if each.is_start else -1


def check_first_decisions():
    for decision in FIRST_DECISIONS:
        command = [sys.executable, "-c", f"import onebit; {decision}"]
        subprocess.run(command, check=True, timeout=PATIENCE_SECONDS)
        if any(Path(scratch.name).rglob("*.code")):
            sys.exit(f"{decision} compiled.")


if __name__ == "__main__":
    logging.disable()
    os.environ["ONEBIT_PRECOMPILED"] = str(precompiled_folder())  # It may be relative.
    with scratch, contextlib.chdir(scratch.name):
        check_first_decisions()
        faults = [*compiled_by(use_agents, use_experiments, use_commands), *entries_with_no_code()]
    if faults:
        sys.exit("\n".join([*faults, "Use these in src/onebit/precompiling/warm_up.py."]))
    print("Nothing was compiled.")
