import gzip
import json
from contextlib import suppress
from operator import contains

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logged import chosen, offered

import onebit
from onebit import InputError
from onebit.logs.reading import as_log, looks_like_log
from onebit.logs.tables.reading import Options
from onebit.logs.vw.dsjson import DsjsonReader
from onebit.logs.vw.text import VwTextReader

ADF = """shared |User name=Tom
0:-1:0.75 |Item topic=news
|Item topic=sport

shared |User name=Ann
|Item topic=art
0:0:0.25 |Item topic=news

"""
EVENT = {
    "_label_cost": -1,
    "_label_probability": 0.7,
    "_label_Action": 2,
    "_labelIndex": 1,
    "a": [2, 1],
    "c": {
        "u": [{"age": 3, "_hidden": 1}, {"_text": "a b"}],
        "_multi": [{"i": {"id": "x"}}, {"i": {"id": "y"}}],
    },
    "p": [0.7, 0.3],
}


@pytest.fixture
def load(write):
    def load(content, **options):
        if isinstance(content, list):
            content = "".join(json.dumps(event) + "\n" for event in content)
        path = write(content, "log.txt")
        assert looks_like_log(path)
        return as_log(path, **options)

    return load


def rows(log):
    return list(zip(chosen(log), log.rewards, log.probabilities, strict=True))


def without(*keys):
    return {key: value for key, value in EVENT.items() if key not in keys}


def test_single_lines(load):
    log = load("2:1:0.5 'one | a\n| unlabelled\n\n1 3:0:0.25 two| b\n1 2 | c\n2:0:1|n c\n")
    assert rows(log) == [(2, 0, 0.5), (3, 1, 0.25), (2, 1, 1)]
    assert offered(log) == [{1, 2, 3}, {1, 3}, {1, 2, 3}]
    assert log.contexts == [{"a": 1}, {"b": 1}, {"n": {"c": 1}}]
    assert "Left out 2 events" in log.to_learn().notes[-1]
    assert log.unlabelled.tolist() == [1, 2]


def test_named_actions(load):
    assert rows(load("left:1:0.5 | a\nright:0:0.5 | a\n")) == [("left", 0, 0.5), ("right", 1, 0.5)]


@pytest.mark.parametrize(
    ("text", "context"),
    [
        ("|n:2 x:3 y y c:red", {"n": {"x": 6, "y": 4, "c": "red", "c:red": 2}}),
        ("| city:paris t=a t=b k=v:2", {"city": "paris", "t": ["a", "b"], "k": "v", "k=v": 2}),
        ("| city=Oslo:1 t=a:1.0 t=b gone=x:0", {"city": "Oslo", "t": ["a", "b"]}),
        ("|n:0.5 city=Oslo:2 |n city=Oslo", {"n": {"city": "Oslo"}}),
        ("|n a |m b |n c\t:5 |empty", {"n": {"a": 1, "c": 1, "1": 5}, "m": {"b": 1}}),
        ("| n |n n=x n", {"": {"n": 1}, "n": {"n": "x", "n:": 1}}),
    ],
)
def test_features(load, text, context):
    assert load(f"1:0:0.5 {text}\n").contexts == [context]


@pytest.mark.parametrize(
    ("costs", "rewards", "said"),
    [
        ([-1, -0.25, 0], [1, 0.25, 0], "-cost"),
        ([1, 0.25, 0], [0, 0.75, 1], "1 - cost"),
        ([0, 0], [0, 0], "Every cost is 0"),
        ([-1, 1, 0], [1, 0, 0.5], "scaled"),
        ([4, 1], [0, 0.75], "scaled"),
        ([-5, -5], [1, 1], "scaled"),
    ],
    ids=str,
)
def test_costs_become_rewards(load, costs, rewards, said):
    log = load("".join(f"1:{cost}:0.5 | a\n" for cost in costs))
    assert log.rewards.tolist() == rewards
    assert said in log.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        ADF,
        ADF.rstrip(),
        ADF.replace("Tom\n", "Tom\n \n"),
        ADF.replace("\n\n", "\n"),
        "\ufeff" + ADF.replace("\n", "\r\n"),
        ADF.encode("utf-16"),
        gzip.compress(ADF.encode()),
        ADF + "shared |User name=Bo\n0:0:0.5 |Item topic=art\n0:0",
    ],
    ids=["plain", "unended", "stray-gap", "no-gaps", "windows", "utf-16", "gzip", "torn"],
)
def test_action_dependent_features(load, content):
    log = load(content)
    assert rows(log) == [("news", 1, 0.75), ("news", 0, 0.25)]
    assert offered(log) == [{"news", "sport"}, {"art", "news"}]
    assert log.contexts == [{"User": {"name": "Tom"}}, {"User": {"name": "Ann"}}]
    assert log.items["art"] == {"Item": {"topic": "art"}}


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("'7 | a", "'8 | b", {7, 8}),
        ("'event | id=p", "'event | id=q", {"p", "q"}),
        ("| a:2 b", "| b c=d", {"a:2.0 b", "b c=d"}),
        ("| a", "| a", {"a", "a #2"}),
        ("| ", "| ", {1, 2}),
    ],
)
def test_what_names_an_action(load, first, second, names):
    assert offered(load(f"0:0:0.5 {first}\n{second}\n")) == [names]


def test_features_that_never_repeat_are_known_by_position(load):
    log = load("".join(f"| x:{row}\n0:-1:0.5 | x:{row}.5\n\n" for row in range(5001)))
    assert (log.names, set(log.actions), log.items) == ((1, 2), {1}, {})
    assert (log.contexts, log.candidates[3]) == (None, {1: {"x": 3}, 2: {"x": 3.5}})


def test_features_that_change_are_read_event_by_event(load):
    log = load("0:0:0.5 'p | x:1\n'q | x:2\n\n0:0:0.5 'p | x:9\n'q | x:2\n")
    assert list(log.candidates) == [{"p": {"x": 1}, "q": {"x": 2}}, {"p": {"x": 9}, "q": {"x": 2}}]
    assert (log.catalogue, log.job) == ({}, "recommender")
    assert "1 action change" in log.notes[-1]


def test_costs_keep_their_scale_as_amounts(load):
    assert load("1:-250:0.5 | a\n2:3.5:0.5 | a\n1:0:0.5 | a\n", rewards="amount").rewards.tolist() == [
        250,
        -3.5,
        0,
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [(f"1:0:{chance} | a", "probability") for chance in (0, 2, -0.5, "nan")]
    + [
        ("1:0", "no bar"),
        ("stray words", "no bar"),
        ("\ufeff1:0:0.5 | a", "cannot be seen"),
        ("1:nan:0.5 | a", "cost"),
        ("1:x:0.5 | a", "form"),
        ("1:0:0.5 2:1:0.5 | a", "several"),
        ("1:0:0.5 | a:inf", "infinite"),
        ("1:0:0.5 |n:x a", "weight"),
    ],
)
def test_a_bad_line_is_named(load, line, message):
    with pytest.raises(InputError, match=f"log.txt, line 2: .*{message}"):
        load(f"1:0:0.5 | a\n{line}\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ccb shared | a\nccb action | b\nccb slot 0:1:0.5 | c\n", "CCB"),
        ("slates shared 0.8 | a\nslates action 0 | b\nslates slot 0:0.8 | c\n", "slates"),
        ("ca 185.1:0.65:6.2e-05 | a\n", "continuous"),
        ("shared | s\n0:0:0.5 | a\n0:0:0.5 | b\n", "line 3: .*label already"),
        (ADF.replace("\n", "\n\n"), "one action"),
        ([{"c": {"_multi": [], "_slots": []}, "_outcomes": []}], "CCB"),
        ([{"_label_ca": {"cost": 1}, "c": {}}], "continuous"),
        ([EVENT, EVENT | {"_labelIndex": 2}], "line 2: .*'_multi' has 2"),
        ([EVENT, EVENT | {"_label_probability": 0}], "line 2: the probability is 0"),
        (json.dumps(EVENT)[:-9] + "\n" + json.dumps(EVENT), "line 1: .*not valid JSON"),
        ([{"_multi": [{"_label": "0:1:0.5"}] * 2}], "line 1: several actions"),
        ([EVENT | {"c": "text"}], "line 1: the context 'c'"),
    ],
    ids=range(12),
)
def test_refusals(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize(
    "event",
    [
        EVENT,
        EVENT | {"_label_Action": 1, "pdrop": 0.5},
        without("_labelIndex"),
        without("_labelIndex", "_label_Action", "_label_probability"),
        without("_label_cost") | {"o": [{"ActionTaken": True}, {"v": 1}, {"v": 0}]},
        without("c", "a", "p") | EVENT["c"],
    ],
    ids=["whole", "index-wins", "action", "ranking", "outcome", "plain-json"],
)
def test_dsjson(load, event):
    log = load([event])
    assert (rows(log), offered(log)) == ([("y", 1, 0.7)], [{"x", "y"}])
    assert log.contexts == [{"u": {"age": 3, "_text": "a b"}}]


LABEL = {"Cost": -1, "Probability": 0.7, "Action": 2}
FLAT = {f"_label_{key}": value for key, value in LABEL.items()}
X, Y = {"id": "x"}, {"id": "y"}
LABELLED = {
    "capitals": FLAT | {"_labelindex": 1, "_multi": [X, Y]},
    "object": {"_label": LABEL, "_labelIndex": 1, "_multi": [X, Y]},
    "inner-object": {"_multi": [X, Y | {"_label": LABEL | {"Action": 1}}]},
    "inner-text": {"_multi": [X, Y | {"_label": "0:-1:0.7"}]},
    "inner-keys": {"_multi": [X, Y | FLAT]},
    "wrapped": {"c": {"_multi": [X, Y | {"_label": LABEL}]}},
}


@pytest.mark.parametrize("form", LABELLED)
def test_every_place_and_spelling_of_a_json_label(load, form):
    log = load([LABELLED[form]])
    assert (rows(log), log.items) == ([("y", 1, 0.7)], {"x": X, "y": Y})


@pytest.mark.parametrize("form", ["capitals", "inner-object", "inner-text"])
def test_vowpal_wabbit_finds_the_same_label(load, form):
    workspace = pytest.importorskip("vowpalwabbit").Workspace("--cb_adf --json --chain_hash --quiet")
    _, *actions = workspace.parse(json.dumps(LABELLED[form]))
    assert rows(load([LABELLED[form]])) == [
        (name, -label.cost, pytest.approx(label.probability))
        for name, action in zip("xy", actions, strict=True)
        for label in action.get_label().costs
    ]


@pytest.mark.parametrize("label", [FLAT, {"_label": LABEL}, {"_label": "2:-1:0.7"}], ids=range(3))
@pytest.mark.parametrize(
    "context",
    [{"age": 3, "u": {"city": "Oslo"}}, {"a": 1, "p": 2, "o": "x", "c": 3}, {"c": {"x": 1}, "y": 2}],
)
def test_json_for_cb_keeps_its_context(load, label, context):
    log = load([label | context])
    assert (rows(log), log.contexts) == ([(2, 1, 0.7)], [context])


def test_labelled_json_is_no_log(write):
    assert not looks_like_log(write('{"_label": "spam", "x": 1}\n{"_label": {"Label": 1}}\n', "data.json"))


@pytest.mark.parametrize(
    ("fields", "context"),
    [
        ('"likes": [{"t": "a"}, {"t": "b"}, null, {"t": "c"}]', {"likes": {"t": ["a", "b", "c"]}}),
        ('"t": "a", "t": "b", "x": 2, "x": 3', {"t": ["a", "b"], "x": 5}),
        (
            '"u": {"v": {"t": "a"}}, "u": [{"v": {"t": ["b"], "x": 1}}]',
            {"u": {"v": {"t": ["a", "b"], "x": 1}}},
        ),
        ('"_text": "a b", "_text": "c", "v": [1, 2], "v": [1]', {"_text": "a b c", "v": [2, 2]}),
        ('"n": 1, "n": "x", "on": true, "on": false', {"n": 1, "n:": "x", "on": True}),
    ],
)
def test_json_features_that_come_again_all_count(load, fields, context):
    assert load(f'{{"_label": "1:0:0.5", {fields}}}\n').contexts == [context]


def test_actions_that_differ_in_a_repeated_key_stay_apart(load):
    log = load('{"_multi": [{"t": "a", "t": "c", "_label": "0:0:0.5"}, {"t": "b", "t": "c"}]}\n')
    assert list(log.items.values()) == [{"t": ["a", "c"]}, {"t": ["b", "c"]}]


def test_the_action_before_an_eval_label_limits_nothing(load):
    log = load("2 1:1:0.5 | w\n3 3:0:0.25 | w\n")
    assert (rows(log), log.offers, log.names) == ([(1, 0, 0.5), (3, 1, 0.25)], None, (1, 2, 3))
    assert "--eval" in log.notes[0]


@pytest.mark.parametrize(
    "content", ["1:0:0.5 | a b\n2:1 | a b\n", [EVENT, without("p", "_label_probability")]]
)
def test_a_missing_probability_is_refused_only_where_it_is_needed(load, content):
    log = load(content)
    assert len(log) == 2
    with pytest.raises(InputError, match="line 2: the probability is missing"):
        onebit.evaluate(log, "uniform")


def test_dropped_events_count_for_their_traffic(load):
    log = load([EVENT, EVENT | {"pdrop": 0.75}, EVENT | {"pdrop": 0.5}])
    assert (log.shares / log.shares[0]).tolist() == [1, 4, 2]
    assert "1 / (1 - pdrop)" in log.notes[-1]
    assert load([EVENT | {"pdrop": 0.5}] * 2).shares is None


def test_apprentice_mode_credits_the_observed_reward_to_the_action_played(load):
    costs = [(0, 0), (0, -1), (0, 0), (-1, -1), (0, 0)]
    log = load([EVENT | {"_label_cost": score, "_original_label_cost": real} for score, real in costs])
    assert rows(log) == [("x", 0, 1), ("x", 1, 1), ("x", 0, 1), ("y", 1, 0.7), ("y", 0, 0.7)]
    assert "3 events as logged in apprentice mode" in log.notes[0]
    assert rows(load([EVENT | {"_original_label_cost": -1}])) == [("y", 1, 0.7)]


def test_dsjson_as_one_indented_array(load):
    assert rows(load(json.dumps([EVENT, EVENT], indent=2))) == [("y", 1, 0.7)] * 2


def test_dsjson_says_what_it_left_out(load):
    events = [
        EVENT,
        EVENT | {"_skipLearn": True},
        {"RewardValue": 1},
        without("_label_cost") | {"pdrop": 0.5},
    ]
    text = "".join(json.dumps(event) + "\n" for event in events) + json.dumps(EVENT)[:50]
    log = load(text).to_learn()
    assert len(log) == 1
    for words in ("not to be learned", "no chosen action", "no reward", "line 5 is cut short"):
        assert words in " ".join(log.notes)
    assert load(text, default_reward=0.5).rewards.tolist() == [1, 0.5]


@pytest.mark.parametrize("name", ["dsjson_cb.json", "decisionservice.json"])
def test_dsjson_samples(shared_data, name):
    path = shared_data / "formats" / name
    events = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    assert rows(as_log(path)) == [
        (each["c"]["_multi"][each["a"][0] - 1]["_tag"], -each["_label_cost"], each["_label_probability"])
        for each in events
    ]


def test_text_samples(shared_data):
    folder = shared_data / "formats"
    labels = [
        line.split()[0].split(":") for line in (folder / "rcv1_raw_cb_small.vw").read_text().splitlines()
    ]
    assert rows(as_log(folder / "rcv1_raw_cb_small.vw")) == [
        (int(a), 1 - int(c), float(p)) for a, c, p in labels
    ]
    taken = [line.split() for line in (folder / "cb_load.dat").read_text().splitlines() if line[:2] == "0:"]
    assert rows(as_log(folder / "cb_load.dat")) == [
        (words[2].removeprefix("article="), -float(words[0].split(":")[1]), float(words[0].split(":")[2]))
        for words in taken
    ]
    assert rows(as_log(folder / "cb_test.ldf")) == [("a_1 b_1 c_1", 0, 0.5), ("b_2 c_2 d_2", 1, 0.5)]


def test_there_are_no_columns_to_name(load):
    with pytest.raises(InputError, match="no columns to name"):
        load(ADF, reward="cost")


def assert_read_or_refused(reader, text):
    with suppress(InputError):
        log = reader(text.encode(), "log", Options(default_reward=0.0))
        assert ((log.rewards >= 0) & (log.rewards <= 1)).all()
        assert log.missing_probability or (log.probabilities > 0).all()
        assert log.offers is None or all(map(contains, offered(log), chosen(log)))


PIECES = [
    *"|| \n\n:='a1",
    "shared ",
    "0:1:0.5 |",
    "\n2:-3:1 | ",
    "\n| ",
    "1e999",
    ":1e308 ",
    "nan",
    "id=",
    "²",
]
KEYS = st.sampled_from(
    [*EVENT, "_multi", "_tag", "id", "o", "v", "pdrop", "_text", "_label", "_original_label_cost"]
)
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2, -1, 0.5, 10**400, float("nan"), float("inf"), "", "a", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["", ADF, "1:0:0.5 |"]), st.lists(st.sampled_from(PIECES) | st.text(max_size=2)))
def test_any_text_is_read_or_refused(start, pieces):
    assert_read_or_refused(VwTextReader.read, start + "".join(pieces))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=2), st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_json_is_read_or_refused(changes, action):
    described = EVENT | {"c": {"_multi": [action, {"id": 1}]}}
    for events in ([EVENT, EVENT | changes], [described], [changes | action]):
        assert_read_or_refused(DsjsonReader.read, "\n".join(map(json.dumps, events)))
