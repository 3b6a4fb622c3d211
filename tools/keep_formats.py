"""Writes a small fixture of each stored format's present version, for the tests to open for ever after.

Run it when a format gets a new version. It never touches a fixture that exists.
"""

import asyncio
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import onebit
from onebit.agents.agent import agent_class
from onebit.agents.saving import model_file
from onebit.engine.registry import catalogue
from onebit.logs import stamp
from onebit.service.core import Service
from onebit.service.store import schema
from onebit.simulation.sweeping import results_file

FOLDER = Path(__file__).resolve().parents[1] / "tests" / "promises" / "formats"
CONTEXTS = [
    {"text": text, "seats": seats}
    for text, seats in [("charged twice", 2), ("it crashes", 9), ("a quote", 40)]
]
NAMES = ["billing", "bugs", 7]
SETTINGS = {
    "classifier": {"actions": NAMES},
    "tagger": {"actions": NAMES},
    "recommender": {"actions": {"billing": ["money"], "bugs": ["code"], "sales": ["money"]}},
    "experiment": {"actions": NAMES, "objectives": {"solved": "max"}, "epsilon": 0.3, "budget": 500},
}
CANDIDATES = {7: {"price": 3}, "sales": None, "gift": ["money"]}
SHOP = {
    "rewards": "amount",
    "costs": {"billing": 0.1, "bugs": 1.0, "sales": 0.2, 7: 2.0, "gift": 0.4},
    "max_mean_cost": 1.0,
}


def feedback(kind: str, action: object, right: object) -> object:
    return [name for name in action if name == right] if kind == "tagger" else action == right


def write_models(folder: Path) -> dict:
    """Every policy, with a decision that waits."""
    expected = {}
    for policy in catalogue():
        kind = policy.job
        agent = agent_class(kind)(policy=policy.name, seed=0, **SETTINGS[kind])
        for context, right in list(zip(CONTEXTS, agent.actions, strict=True)) * 5:
            if policy.full_label:
                agent.teach(context, [right] if kind == "tagger" else right)
            else:
                decision = agent.choose(None if kind == "experiment" else context)
                agent.learn(decision, feedback(kind, decision.action, right))
        facts = {
            "actions": agent.actions,
            "waiting": agent.choose(None if kind == "experiment" else CONTEXTS[0]).id,
        }
        if kind == "experiment":
            facts["counts"] = list(agent.result().counts.values())
        else:
            facts["scores"] = [[each, list(agent.explain(each, top=0).scores.items())] for each in CONTEXTS]
        agent.save(folder / (name := f"{kind}-{policy.name}.onebit"))
        expected[name] = facts
    return expected | write_shop(folder) | write_router(folder)


def write_router(folder: Path) -> dict:
    """Taught examples, and a decision that waits while one of its actions has been removed."""
    router = onebit.Classifier(NAMES, seed=0)
    for context, right in zip(CONTEXTS, NAMES, strict=True):
        router.teach(context, right)
    waiting = router.choose(CONTEXTS[0]).id
    router.remove_action("bugs")
    scores = [[each, list(router.explain(each, top=0).scores.items())] for each in CONTEXTS]
    router.save(folder / (name := "classifier-auto-taught.onebit"))
    return {name: {"actions": router.actions, "waiting": waiting, "scores": scores}}


def busy_shop(**options: object) -> onebit.Recommender:
    """Candidates, changing features, amounts and a budget."""
    shop = onebit.Recommender(**SETTINGS["recommender"], **SHOP, seed=0, default_reward=0, **options)
    for turn, context in enumerate(CONTEXTS * 3):
        shop.update_action("bugs", {"price": turn})
        first, second = shop.rank(context, 2, candidates=CANDIDATES)
        shop.learn(first, 25.0 * turn - 30, cost=0.5)
        shop.expire(second)
    shop.add_action("new", ["code"], cost=0.5)
    return shop


def write_shop(folder: Path) -> dict:
    shop = busy_shop()
    facts = {"actions": shop.actions, "waiting": shop.choose(candidates=CANDIDATES).id}
    facts["scores"] = [[each, list(shop.explain(each, top=0).scores.items())] for each in CONTEXTS]
    shop.save(folder / "recommender-auto-amounts.onebit")
    return {"recommender-auto-amounts.onebit": facts}


def write_log(folder: Path) -> dict:
    """Every kind of line that an agent writes."""
    agent = onebit.Recommender(**SETTINGS["recommender"], seed=0, log=folder / "log.jsonl")
    decisions = [agent.choose(CONTEXTS[0]), agent.choose("plain text", allowed=["bugs", "sales"])]
    agent.add_action(7, {"price": 3})
    agent.remove_action("sales")
    decisions += agent.rank(None, 2)
    agent.choose()
    for reward, decision in enumerate(decisions):
        agent.learn(decision, reward / 4)
    shop = busy_shop(log=folder / "shop.jsonl")
    return {
        "rows": [[each.action, each.probability, place / 4] for place, each in enumerate(decisions)],
        "shop": shop.counts.decisions,
    }


def write_sweep(folder: Path) -> dict:
    rows = "".join(
        f"{row % 3 + row / 100},{'ab'[row % 3 > 0]},{['cat', 'dog', 'owl'][row % 3]}\n" for row in range(60)
    )
    (folder / "pets.csv").write_text(f"weight,coat,label\n{rows}")
    found = onebit.sweep(
        folder / "pets.csv", "bpa", {"epsilon": [0, 0.5]}, seeds=2, results=folder / "runs.jsonl"
    )
    return {"best": found.best}


def write_store(folder: Path) -> dict:
    """An agent of each kind, with events both before and after its snapshot."""
    statuses = {}

    async def play(service: Service, turn: int) -> None:
        for kind, settings in SETTINGS.items():
            await service.create(
                kind, {"kind": kind, "seed": 0, "max_pending": 1 + (kind == "recommender"), **settings}
            )
            for place, context in enumerate(CONTEXTS):
                decision = await service.choose(
                    kind, None if kind == "experiment" else context, None, f"{turn}/{place}"
                )
                if place:
                    await service.feedback(kind, decision["id"], feedback(kind, decision["action"], "bugs"))
            await service.add_action(kind, f"new {turn}")
        await service.record("classifier", CONTEXTS[1], 7, 0.5, None, f"withdrawn {turn}")
        await service.cancel("classifier", f"withdrawn {turn}")
        await service.teach("classifier", CONTEXTS[0], "billing")
        await service.add_action("classifier", f"described {turn}", None, ["a lost parcel"])
        await service.record("classifier", CONTEXTS[2], None, 1.0, None, f"handed over {turn}")
        await service.feedback("classifier", f"handed over {turn}", None, 7)
        await service.remove_action("recommender", f"new {turn}")
        await service.rank("recommender", CONTEXTS[1], 2, None, f"page {turn}")
        await roll_out(service, turn)
        for name in *SETTINGS, "shop":
            statuses[name] = await service.status(name)

    async def roll_out(service: Service, turn: int) -> None:
        """A share, candidates, costs, versions and erasure, with decisions that wait in the store."""
        costs = {"sales": 0.2, "gift": 0.4}
        settings = SHOP | {"costs": costs, "max_pending": 1, "wait_seconds": 1e8, "default_reward": 0}
        if not turn:
            await service.create("shop", {"kind": "recommender", "seed": 0, **settings})
        await service.configure("shop", {"share": 0.5})
        offers = {name: CANDIDATES[name] for name in costs}
        for place, context in enumerate(CONTEXTS * 2):
            await service.choose("shop", context, offers, f"{turn}/{place}", "sales")
            if place % 3:
                await service.feedback("shop", f"{turn}/{place}", 19.5 - 10 * place, None, 0.3)
        await service.cancel("shop", f"never came {turn}")
        for place in 2, 3:
            await service.erase("shop", f"{turn}/{place}")
        await service.swap("shop", await service.model("shop"))
        await service.restore("shop", 1)
        await service.choose("shop", None, offers, f"{turn}/last", "gift", True)
        await service.confirm("shop", [f"{turn}/last"])
        await service.feedback("shop", f"not yet recorded {turn}", 3.0, None, None, True)

    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "live.db"
        for turn in range(2):
            service = Service(str(path))
            service.start()
            asyncio.run(play(service, turn))
            with (
                closing(sqlite3.connect(path)) as live,
                closing(sqlite3.connect(folder / "store.db")) as copy,
            ):
                live.backup(copy)
            service.stop()
    return statuses


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    writers = {
        f"models-{model_file.FORMAT}": write_models,
        f"log-{stamp.FORMAT}": write_log,
        f"sweep-{results_file.VERSION}": write_sweep,
        f"store-{schema.FORMAT}": write_store,
    }
    for name, write in writers.items():
        if (archive := FOLDER / f"{name}.zip").exists():
            continue
        with TemporaryDirectory() as scratch:
            (Path(scratch) / "expected.json").write_text(json.dumps(write(Path(scratch))))
            with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED, compresslevel=9) as packed:
                for file in sorted(Path(scratch).iterdir()):
                    packed.write(file, file.name)
        print(f"Wrote {archive.name}")
