"""What users stored with any release opens whole. The fixtures come from tools/keep_formats.py."""

import asyncio
import datetime
import json
import pickle
import zipfile
from pathlib import Path

import pytest

import onebit
from onebit.agents.saving import model_file
from onebit.logs import stamp
from onebit.logs.reading import as_log
from onebit.service.core import Service
from onebit.simulation.sweeping import results_file
from onebit.training.predict import predictions

FOLDER = Path(__file__).with_name("formats")


def versions(kind):
    return sorted(archive.stem for archive in FOLDER.glob(f"{kind}-*.zip"))


def expected_of(fixture):
    with zipfile.ZipFile(FOLDER / f"{fixture}.zip") as packed:
        return json.loads(packed.read("expected.json"))


def unpack(fixture, folder, *names):
    with zipfile.ZipFile(FOLDER / f"{fixture}.zip") as packed:
        packed.extractall(folder, names or None)
    return expected_of(fixture)


def test_every_version_of_every_format_has_a_fixture():
    migrations = list(Path(onebit.__file__).parent.glob("service/store/migrations/versions/*.py"))
    latest = {
        "models": model_file.FORMAT,
        "log": stamp.FORMAT,
        "sweep": results_file.VERSION,
        "store": len(migrations),
    }
    for kind, last in latest.items():
        assert set(versions(kind)) == {f"{kind}-{version}" for version in range(1, last + 1)}


@pytest.mark.parametrize(
    ("fixture", "name"), [(each, name) for each in versions("models") for name in expected_of(each)]
)
def test_a_model_knows_what_it_knew_and_takes_the_feedback_that_it_awaited(fixture, name, tmp_path):
    expected = unpack(fixture, tmp_path, name)[name]
    agent = onebit.load(tmp_path / name)
    assert (list(agent.actions), agent.pending) == (expected["actions"], 1)
    if isinstance(agent, onebit.Experiment):
        assert list(agent.result().counts.values()) == expected["counts"]
    for context, scores in expected.get("scores", ()):
        assert agent.explain(context, top=0).scores == pytest.approx(dict(scores), rel=1e-3, abs=1e-4)
    if not agent.policy.full_label:
        agent.learn(expected["waiting"], [] if isinstance(agent, onebit.Tagger) else True)
        assert agent.pending == 0


@pytest.mark.parametrize("name", expected_of("contexts-1"))
def test_a_model_that_kept_no_spellings_answers_through_the_door_that_trained_it(name, tmp_path):
    expected = unpack("contexts-1", tmp_path)[name]
    onebit.load(tmp_path / name).save(tmp_path / name)
    agent = onebit.load(tmp_path / name)
    for context, scores in expected["scores"]:
        if expected["dated"]:
            context = {field: datetime.datetime.fromisoformat(text) for field, text in context.items()}
        assert agent.explain(context, top=0).scores == pytest.approx(dict(scores), rel=1e-3, abs=1e-4)
    if "predictions" in expected:
        assert (
            predictions(str(tmp_path / name), str(tmp_path / "rows.csv")).answers == expected["predictions"]
        )
    if "added" in expected:
        features, score = expected["added"]
        agent.add_action("new", features)
        assert agent.explain(top=0).scores["new"] == pytest.approx(score, rel=1e-3)


def test_a_pickled_agent_loads(tmp_path):
    expected = unpack("pickle-1", tmp_path)
    agent = pickle.loads((tmp_path / "agent.pickle").read_bytes())
    assert agent.explain({"text": "it crashes"}, top=0).scores == pytest.approx(expected["scores"])
    agent.learn(expected["waiting"], True)
    assert agent.pending == 0


@pytest.mark.parametrize("fixture", versions("log"))
def test_a_log_gives_its_rows(fixture, tmp_path):
    expected = unpack(fixture, tmp_path)
    log = as_log(tmp_path / "log.jsonl").to_learn()
    rows = zip(log.actions, log.probabilities, log.rewards, strict=True)
    assert [[log.names[action], *rest] for action, *rest in rows] == expected["rows"]
    assert [len(log.offers.of(row)) for row in range(len(log))] == [3, 2, 3, 2]
    assert (log.contexts[1], log.items[7]) == ("plain text", {"price": 3})


@pytest.mark.parametrize("fixture", [each for each in versions("log") if "shop" in expected_of(each)])
def test_a_log_gives_its_candidates_amounts_and_changes(fixture, tmp_path):
    decisions = unpack(fixture, tmp_path)["shop"]
    shop = onebit.Recommender(rewards="amount")
    assert shop.learn_from(tmp_path / "shop.jsonl") == decisions
    assert shop.estimate(candidates={"gift": ["money"]})["gift"] > 0


@pytest.mark.parametrize("fixture", versions("sweep"))
def test_a_sweep_resumes_with_nothing_left_to_play(fixture, tmp_path):
    expected = unpack(fixture, tmp_path)
    before = (file := tmp_path / "runs.jsonl").read_bytes()
    found = onebit.sweep(tmp_path / "pets.csv", "bpa", {"epsilon": [0, 0.5]}, seeds=2, results=file)
    assert (found.best, file.read_bytes()) == (expected["best"], before)


@pytest.mark.parametrize("kind", ["classifier", "tagger", "recommender", "experiment"])
@pytest.mark.parametrize("fixture", versions("store"))
def test_a_store_has_its_agents_their_history_and_their_waiting_decisions(fixture, kind, tmp_path):
    expected = unpack(fixture, tmp_path)

    async def check():
        for other in expected.keys() - {kind}:  # Each kind's code is compiled by the tests of its own family.
            await service.delete(other)
        service.start()
        assert expected[kind].items() <= (await service.status(kind)).items()
        for id in "0/0", "1/0":
            await service.feedback(kind, id, [] if kind == "tagger" else 1)
        lines = map(json.loads, b"".join(await service.log(kind)).splitlines())
        answered = [line["id"] for line in lines if line.get("reward") is not None]
        assert answered == [f"{turn}/{place}" for turn in range(2) for place in range(3)]

    service = Service(str(tmp_path / "store.db"))
    try:
        asyncio.run(check())
    finally:
        service.stop()


@pytest.mark.parametrize("fixture", [each for each in versions("store") if "shop" in expected_of(each)])
def test_a_store_has_its_rollout_its_versions_and_its_spending(fixture, tmp_path):
    expected = unpack(fixture, tmp_path)["shop"]

    async def check():
        service.start()
        assert expected.items() <= (await service.status("shop")).items()
        for id in "0/0", "0/3", "1/0", "1/last":
            await service.feedback("shop", id, 5.0)
        assert await service.restore("shop", 2) == expected["version"] + 1
        assert (await service.status("shop"))["pending"] == expected["pending"] - 4

    service = Service(str(tmp_path / "store.db"))
    try:
        asyncio.run(check())
    finally:
        service.stop()
