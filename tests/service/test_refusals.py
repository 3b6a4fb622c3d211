"""A refused request leaves the model byte for byte as it was, and does not disturb those served with it."""

from types import SimpleNamespace

import pytest
from inspection import file_bytes, learner_of

from onebit import Classifier, InputError
from onebit.agents.agent import restore
from onebit.service.errors import Conflict, NotFound, TooLarge
from onebit.service.limits import Limits
from onebit.service.replica import Replica

NAMES = ["a", "b", "c"]
KINDS = {"classifier": {}, "tagger": {}, "recommender": {}, "experiment": {"objectives": {"x": "max"}}}
REWARDS = {
    "classifier": (1, 0),
    "tagger": ([], ["z"]),
    "recommender": (1, 0),
    "experiment": ({"x": 1}, {"x": 0}),
}
NEW = {"unseen": "words and more words", "size": 3}


def refusals(kind):
    """Each is the error, the field that it names, the method and its arguments."""
    context = None if kind == "experiment" else NEW
    yield NotFound, "id", "feedback", "never issued", 1
    yield Conflict, "reward", "feedback", "answered", REWARDS[kind][1]
    # A value out of an experiment's range is the one refusal that leaves a mark.
    for reward in 1e99 if kind == "experiment" else 100, "yes", None, {"y": 1}, ["z"], [["a"]]:
        yield InputError, "reward", "feedback", "waiting", reward
    for allowed in [], ["a", "z"]:
        yield InputError, "allowed", "choose", context, allowed
    yield InputError, "context", "choose", [1.0, 2.0]
    for id in "nul\0", "lone\ud800", "long" * 1000:
        yield InputError, "id", "choose", context, None, id
        yield InputError, "id", "feedback", id, 1
    yield (
        InputError,
        "action",
        "record",
        context,
        ["z"] if kind == "tagger" else "z",
        [1] if kind == "tagger" else 1,
    )
    yield InputError, "probability", "record", context, *((["a"], [2]) if kind == "tagger" else ("a", 2))
    yield Conflict, "id", "record", context, "a", None, None, "waiting"
    yield NotFound, "id", "cancel", "0123456789abcdef-7"
    yield Conflict, "id", "cancel", "answered"
    yield InputError, "expire", "expire", "waiting"
    yield Conflict, "action", "add_action", "a"
    yield TooLarge, "action", "add_action", "fourth"
    yield NotFound, "action", "remove_action", "z"
    yield TooLarge, "k", "rank", context, 10**12, None, "huge"
    yield InputError, "answer", "feedback", "waiting", None, "z"
    yield InputError, "answer", "feedback", "waiting", True, "a"
    yield InputError, "description", "add_action", "fourth", None, [7]
    if kind != "recommender":
        yield InputError, "features", "add_action", "fourth", ["red"]
    if kind in ("classifier", "recommender"):
        yield InputError, "k", "rank", context, 0
        yield InputError, "k", "rank", context, 3, ["a"]
        yield Conflict, "id", "rank", context, 2, None, "waiting"
        yield Conflict, "id", "rank", context, 2, None, "taken"
        yield Conflict, "id", "choose", context, None, "page"
        yield Conflict, "id", "choose", context, None, "page:2"
    else:
        yield Conflict, "kind", "rank", context, 2
    if kind in ("classifier", "tagger"):
        yield InputError, "answer", "teach", context, "z" if kind == "classifier" else ["a", "z"]
        yield InputError, "context", "teach", "waiting", "a" if kind == "classifier" else ["a"]
        yield InputError, "answer", "teach", None, "z" if kind == "classifier" else ["z"], "waiting"
        yield Conflict, "id", "teach", context, "a" if kind == "classifier" else ["a"], "taught"
    else:
        yield Conflict, "kind", "teach", context, "a"
    yield (Conflict, "kind", "predict") if kind == "experiment" else (Conflict, "kind", "result")


@pytest.mark.parametrize("kind", KINDS)
def test_refusals_and_repeats_change_nothing(kind, start):
    server = start({"kind": kind, "actions": NAMES, "seed": 0, **KINDS[kind]}, limits=Limits(actions=3))
    context = None if kind == "experiment" else {"plan": "pro"}
    repeats = [("choose", context, None, id) for id in ("answered", "waiting", "taken:2")]
    repeats.append(("feedback", "answered", REWARDS[kind][0]))
    if kind in ("classifier", "recommender"):
        repeats.append(("rank", context, 2, None, "page"))
    if kind in ("classifier", "tagger"):
        repeats.append(("teach", context, "b" if kind == "classifier" else ["b"], "taught"))
    answers = [getattr(server, verb)("x", *arguments) for verb, *arguments in repeats]
    before, log = server.model("x"), b"".join(server.log("x"))
    for error, field, verb, *arguments in refusals(kind):
        with pytest.raises(error, match=rf"^{field}\b"):
            getattr(server, verb)("x", *arguments)
        assert server.model("x") == before, (verb, arguments)
    assert [getattr(server, verb)("x", *arguments) for verb, *arguments in repeats] == answers
    assert (server.model("x"), b"".join(server.log("x"))) == (before, log)

    crowd = [getattr(server.service, verb)("x", *arguments) for _, _, verb, *arguments in refusals(kind)]
    last, twin = server.together(*crowd, server.service.choose("x", context))[-1], restore(before, "twin")
    twin.choose(context, id=last["id"])
    assert server.model("x") == file_bytes(twin)
    assert server.healthy


def test_limits_on_agents_and_memory_change_nothing(start):
    server = start(limits=Limits(agents=2, actions=3, model_bytes=2**20))
    settings = {"kind": "classifier", "actions": NAMES, "policy": "bpa"}
    server.create("x", settings)
    before = server.model("x")
    with pytest.raises(TooLarge, match=r"^context"):
        server.choose("x", [0.5] * 200_000)
    with pytest.raises(InputError, match=r"^context.*limit"):
        server.choose("x", {"embedding": [0.5] * 200_000})
    with pytest.raises(TooLarge, match=r"^actions"):
        server.create("y", settings | {"actions": [*NAMES, "d"]})
    with pytest.raises(Conflict, match="policy"):
        server.create("x", settings | {"policy": "banditron"})
    with pytest.raises(InputError, match=r"^name"):
        server.create("nul\0", settings)
    server.create("y", settings)
    with pytest.raises(TooLarge, match=r"^name"):
        server.create("z", settings)
    assert (server.names(), server.model("x")) == (["x", "y"], before)


@pytest.mark.parametrize("kind", KINDS)
def test_a_snapshot_is_of_its_moment_though_the_agent_goes_on(kind, start):
    server, settings = start(), {"kind": kind, "actions": NAMES, "seed": 0, **KINDS[kind]}
    server.create("x", settings)

    def choose(number):
        context = None if kind == "experiment" else " ".join(f"w{each}" for each in range(number))
        server.choose("x", context, None, f"id{number}")

    for number in range(10):
        choose(number)
    replica = server.service.replicas.loaded["x"]
    encode, then = replica.snapshot(), (server.model("x"), replica.stats.report(), 10)
    server.feedback("x", "id4", REWARDS[kind][0])
    choose(12)
    definition = SimpleNamespace(settings=settings)
    resumed = Replica.restore(SimpleNamespace(id=1, name="x"), encode(), definition, server.embedders)
    assert (resumed.agent.draft()(), resumed.stats.report(), resumed.seq) == then


def test_a_model_file_whose_weights_give_no_probabilities_is_refused(start):
    agent = Classifier(NAMES)
    agent.learn(agent.choose(), 1)
    learner_of(agent).state["policy.tallies"][...] = -1
    with pytest.raises(InputError, match="no probabilities"):
        start().create("x", {}, file_bytes(agent))
