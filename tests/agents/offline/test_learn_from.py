"""`learn_from` against a loop that forces each logged action, and what it refuses or skips."""

import pickle
import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from inspection import encoder_of, is_locked, learner_of, scores

import onebit
from onebit.agents.offline.bulk import probabilities_along
from onebit.classifier.learner import ClassifierLearner
from onebit.evaluation.targets.new_agents import agent_for
from onebit.logs.log import Log, Offers

NAMES = ("a", "b", "c")


def make_log(form="table", rows=400, offers=False):
    """A uniform logger, on a problem that both the number and the text give away."""
    random = np.random.default_rng(0)
    labels, actions = random.integers(3, size=(2, rows))
    numbers = labels[:, None] + random.normal(size=(rows, 2))
    table = pl.DataFrame(
        {
            "note": [f"Word{label} w{random.integers(rows)}" for label in labels],
            "x": [None if row % 7 == 0 else x for row, x in enumerate(numbers[:, 0].tolist())],
            "flag": labels == 1,
            "tags": [["p", "q"][: row % 3] for row in range(rows)],
        }
    )
    contexts = {
        "table": table,
        "numbers": pl.DataFrame(numbers),
        "dicts": table.to_dicts(),
        "text": table["note"].to_list(),
        "arrays": [None if row % 9 == 0 else x for row, x in enumerate(numbers)],
        "none": None,
    }[form]
    # Each action with the next one, or all three.
    sets = np.where(random.random(rows) < 0.5, actions, 3).astype(np.int32)
    allowed = Offers(np.array([0, 2, 4, 6, 9]), np.array([0, 1, 1, 2, 2, 0, 0, 1, 2], np.int32), sets)
    chances = np.where(offers & (sets < 3), 1 / 2, 1 / 3)
    rewards = (actions == labels) * 1.0
    return Log(
        "log", NAMES, actions.astype(np.int32), rewards, chances, allowed if offers else None, contexts
    )


def force(agent, log):
    """Returns the probabilities that the agent had for each row."""
    contexts = log.contexts.to_dicts() if isinstance(log.contexts, pl.DataFrame) else log.contexts
    seen = []
    for row in range(len(log)):
        context = contexts[row] if contexts else None
        allowed = np.array(NAMES)[log.offers.of(row)] if log.offers else NAMES
        decision = agent.record(context, NAMES[log.actions[row]], log.probabilities[row], allowed=allowed)
        seen.append(learner_of(agent).probabilities.copy())
        agent.learn(decision, float(log.rewards[row]))
    return np.array(seen)


def along(agent, log, learn=False):
    return np.vstack(list(probabilities_along(agent, log, learn=learn)))


def classifier(policy="banditron", names=NAMES):
    return onebit.Classifier(names, policy=policy, seed=0)


def assert_twins(make, log):
    agent, twin = make(), make()
    expected = force(twin, log)
    np.testing.assert_allclose(along(agent, log, learn=True), expected, atol=1e-4)
    assert agent.learn_from(log) == len(log)
    assert encoder_of(agent).fields == encoder_of(twin).fields
    assert (
        encoder_of(agent).vocabulary.arrays()["digests"].tolist()
        == encoder_of(twin).vocabulary.arrays()["digests"].tolist()
    )
    assert learner_of(agent).updates == learner_of(twin).updates
    for each in agent, twin:
        learner_of(each).resize(3, 2000)
    state = learner_of(agent).saved_state()
    for name, array in learner_of(twin).saved_state().items():
        np.testing.assert_allclose(state[name], array, atol=1e-3, rtol=1e-3, err_msg=name)


@pytest.mark.parametrize("form", ["table", "numbers", "dicts", "text", "arrays", "none"])
@pytest.mark.parametrize("offers", [False, True])
def test_a_classifier_equals_its_forced_twin(form, offers):
    assert_twins(classifier, make_log(form, offers=offers))


def test_a_kernel_model_grows_as_its_twin_does():
    assert_twins(lambda: classifier("kbpa"), make_log("arrays", offers=True))


@pytest.mark.parametrize("policy", ["exp3", "ucb1"])
@pytest.mark.parametrize("half_life", [None, 50])
def test_a_recommender_equals_its_forced_twin(policy, half_life):
    log = make_log(offers=True)
    log = replace(log, rewards=0.25 + log.rewards / 2)
    assert_twins(lambda: onebit.Recommender(NAMES, policy=policy, seed=0, half_life=half_life), log)


def test_names_past_the_limit_share_columns_as_in_choose():
    def cramped():
        agent = classifier()
        encoder_of(agent).vocabulary.limit = 16
        return agent

    assert_twins(cramped, make_log())


def test_a_recommender_that_samples_has_its_chances_estimated():
    agent = onebit.Recommender(NAMES, policy="thompson", seed=0)
    agent.learn_from(log := make_log("none", rows=30))
    model = learner_of(agent).model
    draws = np.random.default_rng(0).beta(model.yeses + 1, model.noes + 1, (100_000, 3))
    expected = np.bincount(draws.argmax(1)) / len(draws)
    np.testing.assert_allclose(along(agent, log).mean(0), expected, atol=0.04)


def test_scoring_leaves_the_agent_as_it_was():
    agent = classifier()
    agent.learn_from(make_log(rows=50))
    before, log = pickle.dumps(agent), make_log()
    chances = along(agent, log)
    along(agent, log, learn=True)
    assert pickle.dumps(agent) == before
    assert [NAMES[k] for k in chances.argmax(1)] == [agent.predict(row) for row in log.contexts.to_dicts()]


def test_names_match_across_spellings_and_unnamed_actions_keep_their_share():
    log = replace(make_log("none"), names=("1", "2", 3))
    np.testing.assert_allclose(along(classifier(names=[1, "3", 8, 9]), log), [[0.25, 0, 0.25]] * len(log))


def test_rows_of_actions_that_the_agent_lacks_are_skipped_with_a_note(caplog):
    agent, log = classifier(), make_log()
    agent.remove_action("b")
    assert agent.learn_from(log) == np.count_nonzero(log.actions != 1)
    assert f"such as 'b' in row {np.argmax(log.actions == 1) + 1}" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": np.r_[np.ones(399), 0.5]}, "row 400: the reward is 0.5"),
        ({"names": ("x", "y", "z")}, "none of the actions .* in row 1"),
        ({"contexts": [[1.0, 2.0]] * 399 + [[1.0]]}, "row 400: The context has 1 columns"),
        ({"contexts": [{"x": 1}] * 399 + [{"x": np.inf}]}, "row 400: .* infinite"),
        ({"contexts": pl.DataFrame({"x": [1.0] * 399 + [np.inf]})}, "row 400: .* infinite"),
    ],
    ids=["reward", "actions", "width", "dict", "table"],
)
def test_a_refusal_names_the_row_and_changes_nothing(change, message):
    agent = classifier()
    before = pickle.dumps(agent)
    with pytest.raises(onebit.InputError, match=message):
        agent.learn_from(replace(make_log(), **change))
    assert pickle.dumps(agent) == before


def test_only_lost_rows_are_warned_of(caplog):
    caplog.set_level("INFO", "onebit.agents")
    clicks = {"item_id": list(NAMES), "click": [1, 0, None], "propensity_score": 0.3, "id": [7, 8, 9]}
    assert classifier().learn_from(pl.DataFrame(clicks)) == 2
    notes = [record for record in caplog.records if record.name == "onebit.agents.offline.warm_start"]
    assert [note.levelname for note in notes] == ["INFO", "INFO", "WARNING"]
    assert "1 decision with no reward" in notes[2].message


def test_a_full_label_baseline_is_refused():
    with pytest.raises(onebit.InputError, match="full-label"):
        classifier("pa").learn_from(make_log())


def test_an_interruption_changes_nothing_and_frees_the_lock(monkeypatch):
    agent, follow = classifier(), ClassifierLearner.follow
    before = pickle.dumps(agent)

    def interrupted(learner, *arguments):
        assert is_locked(agent)
        follow(learner, *arguments)
        if learner.rounds > 300:
            raise KeyboardInterrupt

    monkeypatch.setattr(ClassifierLearner, "follow", interrupted)
    with pytest.raises(KeyboardInterrupt):
        agent.learn_from(make_log())
    assert pickle.dumps(agent) == before


def test_threads_lose_no_rows():
    agent, log = classifier(), make_log()
    threads = [threading.Thread(target=agent.learn_from, args=[log]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert learner_of(agent).rounds == 4 * len(log)


def test_pending_decisions_stay_valid():
    agent = classifier()
    decision = agent.choose({"x": 1.0})
    agent.learn_from(make_log())
    agent.learn(decision.id, True)
    assert agent.pending == 0


def test_a_tiny_probability_counts_as_the_floor():
    tiny, floor, log = classifier(), classifier(), make_log()
    tiny.learn_from(replace(log, probabilities=np.full(len(log), 1e-300)))
    floor.learn_from(replace(log, probabilities=np.full(len(log), 0.01 / 3)))
    assert np.isfinite(learner_of(tiny).model.weights).all()
    np.testing.assert_array_equal(learner_of(tiny).model.weights, learner_of(floor).model.weights)


def test_a_table_of_numbers_serves_an_agent_that_takes_arrays():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    agents = classifier(), classifier()
    for agent, contexts in zip(agents, [list(rows), pl.DataFrame(rows)], strict=True):
        agent.choose(rows[0])
        agent.learn_from(replace(make_log(), contexts=contexts))
    assert np.array_equal(scores(agents[0], rows), scores(agents[1], rows))


@pytest.mark.parametrize(
    ("policy", "job", "kind"),
    [
        ("auto", None, "Recommender"),
        ("auto", "classifier", "Classifier"),
        ("bpa:epsilon=0.2", "recommender", "Classifier"),
        (onebit.policies.UCB1(), "classifier", "Recommender"),
    ],
    ids=str,
)
def test_the_policy_or_else_the_log_settles_the_job(policy, job, kind):
    assert type(agent_for(replace(make_log(), job=job), policy)).__name__ == kind


@pytest.mark.parametrize(("policy", "message"), [("bpas", "for a tagger"), ("thomson", "mean 'thompson'")])
def test_a_policy_that_cannot_follow_a_log_is_refused(policy, message):
    with pytest.raises(onebit.InputError, match=message):
        agent_for(make_log(), policy)
