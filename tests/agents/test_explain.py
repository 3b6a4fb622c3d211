"""`explain` names what moved each score, and changes nothing."""

import numpy as np
import pytest
from inspection import saved_bytes, weights

import onebit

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
