"""`explain` names what moved each score, and changes nothing."""

import numpy as np
import pytest
from embedders import tiny_embedder
from inspection import saved_bytes, weights

import onebit
from onebit.agents import explanations

TICKETS = [
    ({"text": "please refund me", "account": {"plan": "Pro"}, "seats": 3.5}, "billing"),
    ({"text": "please fix the crash", "account": {"plan": "Pro"}, "seats": 4}, "bugs"),
    ({"text": "please call me", "account": {"plan": "Pro"}, "seats": 900}, "sales"),
    ({"text": "please call me", "account": {"plan": "Pro"}, "seats": 2}, "bugs"),
]


@pytest.fixture(scope="module")
def router():
    agent = onebit.Classifier(["billing", "bugs", "sales"], seed=0)
    for context, team in TICKETS * 40:
        agent.teach(context, team)
    return agent


@pytest.mark.parametrize(("row", "field", "word"), [(0, "text", "refund"), (2, "seats", None)])
def test_the_part_that_decides_comes_first(router, row, field, word):
    context, team = TICKETS[row]
    explanation = router.explain(context)
    assert next(iter(explanation.scores)) == router.predict(context) == team
    reason = explanation.reasons[team][0]
    assert (reason.field, reason.word) == (field, word)
    assert reason.push > 0


def test_a_push_is_what_the_score_loses_without_that_part(router):
    context = TICKETS[0][0]
    whole = router.explain(context, top=99)
    without = router.explain(context | {"account": None})
    for team, reasons in whole.reasons.items():
        [push] = [reason.push for reason in reasons if reason[:2] == ("account.plan", "Pro")]
        assert push == pytest.approx(whole.scores[team] - without.scores[team], abs=1e-5)


def test_for_a_linear_policy_a_push_is_weight_times_value():
    agent, random = onebit.Classifier(range(3), policy="bpa", scale=False), np.random.default_rng(0)
    for _ in range(20):
        agent.teach(random.normal(size=4), int(random.integers(3)))
    context = random.normal(size=4)
    expected = weights(agent, 4) * context
    for action, reasons in agent.explain(context).reasons.items():
        assert [reason.field for reason in reasons] == list(np.argsort(-abs(expected[action])))
        assert [reason.push for reason in sorted(reasons)] == pytest.approx(expected[action], abs=1e-5)


def test_it_changes_nothing_and_prints_text_as_text(router):
    before = saved_bytes(router)
    printed = str(router.explain({"text": "refund \x1b[31m unseen"}, top=1))
    assert saved_bytes(router) == before
    assert printed.startswith("'billing'")
    assert "'refund'" in printed
    assert "\x1b" not in printed


def test_a_new_agent_and_an_empty_context_have_no_reasons(router):
    assert onebit.Classifier(["a", "b"]).explain("hello").reasons == {"a": (), "b": ()}
    assert not any(router.explain().reasons.values())
    with pytest.raises(onebit.InputError, match="top must be"):
        router.explain({}, top=-1)


def pushes(agent, context):
    """Actions x parts, with the parts' labels."""
    reasons = agent.explain(context, top=10**6).reasons
    found = [{reason[:2]: reason.push for reason in reasons[action]} for action in agent.actions]
    labels = sorted({label for each in found for label in each}, key=str)
    return np.array([[each.get(label, 0.0) for label in labels] for each in found]), labels


def with_twin(agent, context, monkeypatch):
    """The pushes, and the same by scoring the row again without each part."""
    quick, labels = pushes(agent, context)
    with monkeypatch.context() as patch:
        patch.setattr(explanations, "_HANDFUL", 10**6)
        slow, same = pushes(agent, context)
    every = sorted({*labels, *same}, key=str)
    tables = np.zeros((2, len(quick), len(every)))
    for table, own, values in zip(tables, (labels, same), (quick, slow), strict=True):
        table[:, [every.index(label) for label in own]] = values
    return tables[:, :, [label[0] != "embedding" for label in every]]  # Which is always rescored.


def examples(kind, count):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(120)]
    for _ in range(count):
        label, numbers = int(random.integers(4)), random.normal(size=12)
        if kind == "curved":  # No line parts these classes.
            yield numbers, int(numbers[0] * numbers[1] > 0) + 2 * int(abs(numbers[2]) > 0.7)
        else:
            text = " ".join(
                [*random.choice(words[10 * label : 10 * label + 10], 3), *random.choice(words, 9)]
            )
            yield (
                {"text": text, "plan": "ab"[label % 2], "sizes": numbers[:3] + label, "age": numbers[4]},
                label,
            )


def trained(job, policy, kind, folder, count=400, **options):
    options |= {"embedder": tiny_embedder(folder)} if kind == "embedded" else {}
    agent, rows = job(range(5), policy=policy, seed=0, **options), list(examples(kind, count + 10))
    for context, label in rows[:count]:
        if job is onebit.Tagger:
            agent.teach(context, [label])
        else:
            decision = agent.choose(context)
            agent.learn(decision, decision.action == label)
    agent.remove_action(4)
    return agent, [context for context, _ in rows[count:]]


@pytest.mark.parametrize(
    ("job", "policy", "kind", "scale"),
    [
        *((onebit.Classifier, "bpa", kind, True) for kind in ("curved", "text", "embedded")),
        (onebit.Classifier, "bpa", "embedded", False),
        (onebit.Classifier, "confidit", "curved", True),
        (onebit.Classifier, "policy-gradient", "text", True),
        (onebit.Tagger, "bpas", "text", True),
        (onebit.Tagger, "second-order-multilabel:diagonal=true", "text", True),
        (onebit.Recommender, "auto", "text", True),
    ],
)
def test_one_pass_is_exact_for_a_linear_score(job, policy, kind, scale, tmp_path, monkeypatch):
    agent, contexts = trained(job, policy, kind, tmp_path, 100, scale=scale)
    for context in contexts[:3]:
        quick, slow = with_twin(agent, context, monkeypatch)
        assert quick.shape[1] > 10
        assert quick == pytest.approx(slow, abs=1e-4 * abs(slow).max())


@pytest.mark.parametrize("kind", ["curved", "text", "embedded"])
@pytest.mark.parametrize("job", [onebit.Classifier, onebit.Tagger])
def test_one_pass_of_auto_is_close_to_rescoring(job, kind, tmp_path, monkeypatch):
    agent, contexts = trained(job, "auto", kind, tmp_path, 1200 if kind == "curved" else 400)
    before, scores = saved_bytes(agent), agent.explain(contexts[0]).scores
    quick, slow = np.concatenate([with_twin(agent, context, monkeypatch) for context in contexts], axis=2)
    # Rescoring also jumps as neighbours come and go, most of all among the tiny embedder's similar vectors.
    assert np.corrcoef(quick.ravel(), slow.ravel())[0, 1] > (0.7 if kind == "embedded" else 0.9)
    assert np.linalg.norm(quick) == pytest.approx(np.linalg.norm(slow), rel=0.4)
    assert (saved_bytes(agent), agent.explain(contexts[0]).scores) == (before, scores)


@pytest.mark.parametrize("kind", ["curved", "text", "embedded"])
@pytest.mark.parametrize("job", [onebit.Classifier, onebit.Tagger])
def test_one_pass_of_auto_is_exact_while_all_stored_rows_are_neighbours(job, kind, tmp_path, monkeypatch):
    agent, contexts = trained(job, "auto", kind, tmp_path, 30 if job is onebit.Tagger else 60)
    for context in contexts[:3]:
        quick, slow = with_twin(agent, context, monkeypatch)
        assert quick == pytest.approx(slow, abs=0.02 * abs(slow).max())


def test_a_word_s_push_is_what_deleting_it_loses():
    agent = onebit.Classifier(["refund_request", "card_arrival"])
    words = ["my", "refunnd", "refunds", "never", "came"]  # Two share n-grams, and none was ever learned.
    whole = agent.explain(" ".join(words), top=99)
    reasons = {reason.word: reason.push for reason in whole.reasons["refund_request"]}
    assert reasons.keys() <= set(words)
    without = agent.explain(" ".join(word for word in words if word != "refunds")).scores["refund_request"]
    assert reasons["refunds"] == pytest.approx(whole.scores["refund_request"] - without, abs=1e-5)


@pytest.mark.parametrize(
    ("actions", "context", "expected"),
    [
        (
            ["refund_request", "card_arrival"],
            {"body": "I want a refnd or refun", "plan": "refund"},
            {"refnd", "refun"},
        ),
        (["refund_request", "card_arrival"], {"mail": {"subject": "Refunding"}}, {"Refunding"}),
        (["退款申请", "卡片丢失"], "我想要退款", {"退", "款"}),
    ],
)
def test_a_word_never_seen_that_matches_a_name_is_a_reason(actions, context, expected):
    why = onebit.Classifier(actions).explain(context)
    assert next(iter(why.scores)) == actions[0]
    assert {reason.word for reason in why.reasons[actions[0]] if reason.push > 0} == expected
    assert str(why).replace("\n", "").isprintable()
    assert "\\x" not in str(why)


def test_an_embedding_is_one_reason(tmp_path):
    agent = onebit.Classifier(["refund", "crash"], embedder=tiny_embedder(tmp_path))
    reasons = agent.explain("please refund me", top=99).reasons["refund"]
    assert {reason[:2] for reason in reasons} == {("text", "refund"), ("embedding", None)}
    assert not any(agent.explain({"seats": 3}).reasons.values())


def test_rows_that_come_weighted_are_explained_as_they_were_scored():
    agent, rows = onebit.Classifier(range(2), policy="bpa"), np.zeros((3, 20))
    rows[0, 0], rows[1, 1], rows[2, :2] = 1.0, 1.0, (0.8, 0.6)
    for label in (0, 1) * 5:
        agent.teach(rows[label], label)
    pushes = {reason.field: reason.push for reason in agent.explain(rows[2]).reasons[0]}
    assert pushes[0] > 0 > pushes[1]
