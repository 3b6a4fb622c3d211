import io
import math

import numpy as np
import polars as pl
import pytest
from estimators.bandits import ips, snips
from logged import logged

import onebit
from onebit import InputError, evaluate
from onebit.logs.checks import LEAST_PROBABILITY
from onebit.logs.log import Log, Offers


def labelled(rows=1500, seed=0):
    """A uniform logger, where the right action is the one named by the sign of x."""
    random = np.random.default_rng(seed)
    x, actions = random.normal(size=rows), np.take(["a", "b"], random.integers(2, size=rows))
    rewards = 1.0 * (actions == np.where(x > 0, "a", "b"))
    return pl.DataFrame({"x": x, "action": actions, "reward": rewards, "probability": 0.5})


def offered():
    """Rows take turns to allow a and b, or all three. Only c pays."""
    sets = np.arange(1200, dtype=np.int32) % 2
    actions = np.where(sets, np.arange(1200) // 2 % 3, np.arange(1200) // 2 % 2).astype(np.int32)
    offers = Offers(np.array([0, 2, 5]), np.array([0, 1, 0, 1, 2], np.int32), sets)
    return Log("offered", ("a", "b", "c"), actions, 1.0 * (actions == 2), 1 / (2.0 + sets), offers)


def test_a_log_that_chose_90_to_10_is_weighted_and_not_averaged():
    log = logged([0.9, 0.1], [0.2, 0.8], 5000)
    result = evaluate(log, "uniform")
    assert result.logged.value == log["reward"].mean() < result.low < 0.5 < result.high
    assert result.estimators == pytest.approx(dict.fromkeys(result.estimators, 0.5), abs=0.04)
    assert (result.verdict, result.warnings) == ("better", ())
    assert evaluate(log, "a").verdict == "worse"
    assert evaluate(log, log["probability"]).verdict == "not yet distinguishable"


def test_point_estimates_agree_with_vw_estimators():
    log = logged([0.7, 0.25, 0.05], [0.2, 0.5, 0.9])
    chances = log["action"].replace_strict({"a": 0.1, "b": 0.3, "c": 0.6}).to_numpy()
    peers = {"inverse propensity": ips.Estimator(), "self-normalised": snips.Estimator()}
    result = evaluate(log, chances)
    for name, peer in peers.items():
        for example in zip(log["probability"], log["reward"], chances, strict=True):
            peer.add_example(*example)
        assert result.estimators[name] == pytest.approx(peer.get(), rel=1e-12)
    weights = chances / log["probability"].to_numpy()
    assert result.effective_samples == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert "ignores the action" in result.notes[0]


@pytest.mark.parametrize(
    ("target", "chances"),
    [("uniform", [1 / 3] * 3), ("c", [0, 0, 1]), (lambda _: {"a": 0.25, "b": 0.75}, [0.25, 0.75, 0])],
    ids=["uniform", "fixed", "function"],
)
def test_doubly_robust_uses_the_means_of_earlier_rows_only(target, chances):
    log, seen, terms = logged([0.5, 0.3, 0.2], [0.2, 0.5, 0.9], 200), [[], [], []], []
    for name, reward, probability in log.iter_rows():
        action, means = "abc".index(name), [np.mean(each or [0]) for each in seen]
        terms.append(np.dot(chances, means) + chances[action] / probability * (reward - means[action]))
        seen[action].append(reward)
    assert evaluate(log, target).estimators["doubly robust"] == pytest.approx(np.mean(terms))


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (2020, 1), (0, 1e-30)])
def test_the_context_cuts_the_doubly_robust_error(shift, scale):
    log = labelled().with_columns(pl.col("x") * scale + shift, huge=1e200, constant=3.0)
    table = evaluate(log, "a").to_frame()
    blind = evaluate(log.select("action", "reward", "probability"), "a").to_frame()
    assert table["value"][2] == pytest.approx(0.5, abs=0.04)
    assert table["standard_error"][2] < 0.92 * blind["standard_error"][2]


def test_numbers_with_gaps_give_the_same_model_beside_a_column_of_text():
    log = labelled().with_columns(x=pl.when(pl.int_range(1500) % 7 > 0).then("x"))
    mixed = log.with_columns(text=pl.when(pl.int_range(1500) == 1499).then(pl.lit("last")))
    assert evaluate(log, "a").estimators == pytest.approx(evaluate(mixed, "a").estimators)


def test_the_mean_over_actions_is_the_same_whether_kept_up_or_summed():
    even = evaluate(labelled(), lambda _: {"a": 0.5, "b": 0.5})
    assert even.estimators == pytest.approx(evaluate(labelled(), "uniform").estimators)


@pytest.mark.parametrize("chance", [1 / 3, 0.005])
def test_intervals_cover_the_truth(chance):
    logs = (logged([(1 - chance) / 2] * 2 + [chance], [0.3, 0.5, 0.2], 600, seed) for seed in range(60))
    assert sum(each.low <= 0.2 <= each.high for each in (evaluate(log, "action:c") for log in logs)) >= 57


def test_intervals_cover_the_truth_while_auto_learns():
    covered = 0
    for seed in range(20):
        agent, rows, xs = onebit.Classifier(["a", "b"], seed=seed), [], labelled(300, seed)["x"]
        for x in xs:
            decision = agent.choose({"x": x})
            agent.learn(decision, right := decision.action == "ab"[x <= 0])
            rows.append((decision.action, right, decision.probability))
        result = evaluate(pl.DataFrame(rows, ["action", "reward", "probability"], orient="row"), "a")
        covered += result.low <= 0.5 <= result.high
    assert covered >= 19


def test_with_good_overlap_the_interval_is_within_twice_the_normal_one():
    result = evaluate(logged([0.4, 0.3, 0.3], [0.3, 0.5, 0.7], 5000), "c")
    assert result.high - result.low < 2 * 2 * 1.96 * result.to_frame()["standard_error"].min()


def test_a_rare_action_gets_a_wide_interval_and_a_warning(caplog):
    result = evaluate(logged([0.995, 0.005], [0.3, 0.0], 1000), "b")
    assert (math.isnan(result.value), result.low, result.verdict) == (True, 0, "cannot tell")
    assert result.high > 0.5
    assert [(each.levelname, each.message[:14]) for each in caplog.records] == [("WARNING", "Little overlap")]


def test_an_action_never_logged_has_no_value():
    result = evaluate(logged([0.5, 0.5], [0.3, 0.6]), "action:z")
    assert np.isnan([result.value, *result.estimators.values()]).all()
    assert (result.low, result.high, result.effective_samples, result.verdict) == (0, 1, 0, "cannot tell")
    assert "never logged" in result.warnings[0]


def test_the_share_that_the_log_lacks_could_be_worth_anything():
    result = evaluate(logged([0.5, 0.5], [0.5, 0.5]), lambda _: {"a": 0.6, "aa": 0.4})
    assert result.low < 0.3 < 0.7 < result.high
    assert result.warnings[0].startswith("40% of")
    assert "Did you mean 'a'?" in result.notes[0]


@pytest.mark.parametrize("factor", [0.5, 1.6])
def test_wrong_probabilities_are_noticed(factor):
    result = evaluate(logged([0.5, 0.5], [0.4, 0.4]).with_columns(pl.col("probability") * factor), "uniform")
    assert result.verdict == "cannot tell"
    assert "look wrong" in result.warnings[0]
    assert result.low < 0.4 < result.high


@pytest.mark.parametrize("rows", [1, 500])
@pytest.mark.parametrize("probability", [LEAST_PROBABILITY, 1e-20, 0.5, 1.0])
@pytest.mark.parametrize("reward", [0.0, 1.0])
def test_extreme_rows_give_finite_numbers(rows, probability, reward):
    first = pl.DataFrame({"action": ["a"], "reward": reward, "probability": probability})
    result = evaluate(pl.concat([first, logged([0.5, 0.5], [0.4, 0.4], 499)]).head(rows), "a")
    assert 0 <= result.low < 0.4 < result.high <= 1
    assert result.low <= result.value <= result.high or result.warnings
    assert not np.isinf([*result.estimators.values(), result.effective_samples]).any()
    assert max(map(len, repr(result).splitlines())) <= 80


def test_a_classifiers_own_log_gives_no_value_for_the_uniform_policy(tmp_path):
    agent = onebit.Classifier(range(4), seed=0, log=tmp_path / "log")
    for label in np.random.default_rng(0).integers(4, size=400).tolist():
        agent.learn(decision := agent.choose({"x": f"v{label}"}), decision.action == label)
    result = evaluate(tmp_path / "log", "uniform")
    assert result.low < 0.25 < result.high
    assert np.isnan([result.value, result.gain.value, *result.to_frame()["value"]]).all()
    assert "no point value" in " ".join(str(result).split())


def test_impossible_estimates_are_flagged():
    few = pl.DataFrame({"action": ["a", "a", "b"], "reward": [1, 1, 0], "probability": [0.1, 0.1, 0.9]})
    result = evaluate(few, "uniform")
    assert "impossible" in result.warnings[-1]
    assert "3.333" not in str(result)
    many = pl.DataFrame({"action": ["a"] * 26 + ["b"] * 24, "probability": 0.5}).with_columns(reward=1)
    over = evaluate(pl.concat([many] * 10), "a")
    assert over.value == pytest.approx(1)
    assert "outside 0 to 1" in over.notes[0]


def test_targets_keep_to_what_was_allowed():
    assert evaluate(offered(), "uniform").estimators["inverse propensity"] == pytest.approx(1 / 6)
    for target in "c", lambda _: "c":
        result = evaluate(offered(), target)
        assert result.warnings[0].startswith("50% of")
        assert result.low < 0.5


def test_a_function_sees_each_context():
    result = evaluate(labelled(), lambda context: "a" if context["x"] > 0 else "b")
    assert (result.estimators["self-normalised"], result.verdict) == (pytest.approx(1), "better")


def test_an_agent_its_file_and_a_learning_policy(tmp_path):
    agent = onebit.Classifier(["b", "a"], seed=0)
    for x in np.random.default_rng(1).normal(size=200):
        agent.teach({"x": x}, "ab"[int(x <= 0)])
    agent.save(path := tmp_path / "model")
    results = [evaluate(labelled(), target) for target in (agent, path, str(path))]
    assert results[0].value == results[1].value == results[2].value > 0.9
    by_spec, by_object = (evaluate(labelled(), each) for each in ("bpa", onebit.policies.BPA()))
    assert by_spec.value == by_object.value > 0.8


def test_a_learning_policy_is_scored_before_it_hears_the_row():
    noise = labelled(600).with_columns(pl.col("reward").shuffle(0), id=pl.format("u{}", pl.int_range(600)))
    assert evaluate(noise, "bpa").value == pytest.approx(0.5, abs=0.07)


def test_names_that_clash_or_are_numbers():
    log = logged([0.5, 0.5], [0, 1])
    clashing = log.with_columns(pl.col("action").replace("b", "uniform"))
    assert evaluate(clashing, "action:uniform").value == pytest.approx(1)
    assert "'action:uniform'" in evaluate(clashing, "uniform").notes[0]
    numbered = log.with_columns(pl.col("action").replace_strict({"a": 7, "b": 3}))
    assert [evaluate(numbered, each).value for each in (3, "3", lambda _: "3")] == pytest.approx([1] * 3)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("unifrom", "Did you mean 'uniform'"),
        ("thomson:prior=1", "Did you mean 'thompson'"),
        (9, "'action:9'"),
        ([0.5], "1 probabilities, but .* 3 rows"),
        ([0.5, math.nan, 0.5], "row 2 is nan"),
        ([0.5, 0.5, 2], "row 3 is 2"),
        (None, "target must be"),
        (True, "target must be"),
        ([[0.5], [0.5, 0.5]], "target must be"),
        (onebit.policies.BPA, r"BPA\(\)"),
        ("pa", "full-label baseline.* only rewards.* auto or bpa"),
        (lambda _: {"a": 0.5}, "row 1 .* sum to 0.5"),
        (lambda _: {"a": -1, "b": 2}, "'a' has the probability -1"),
        (lambda _: {"a": "1"}, "'a' has the probability '1'"),
        (lambda _: [0.5, 0.5], "neither an action's name"),
    ],
)
def test_bad_targets_are_refused(target, message):
    with pytest.raises(InputError, match=message):
        evaluate(logged([0.5, 0.5], [0, 1], 3), target)


@pytest.mark.parametrize("confidence", [0, 1, 95, math.nan, "0.9", True])
def test_bad_confidence_is_refused(confidence):
    with pytest.raises(InputError, match="confidence"):
        evaluate(logged([0.5, 0.5], [0, 1], 3), "a", confidence=confidence)


def test_the_plot_draws_the_interval_and_names_stay_text():
    name = r"$\nonsense$"
    result = evaluate(logged([0.5, 0.5], [0.2, 0.6]).with_columns(pl.col("action").replace("b", name)), name)
    figure = result.plot()
    figure.savefig(io.BytesIO(), format="svg")
    assert [result.low, result.high] in [list(line.get_xdata()) for line in figure.axes[0].lines]


@pytest.mark.parametrize("campaign", ["all", "men", "women"])
def test_the_thompson_log_foretells_the_uniform_logs_click_rate(shared_data, campaign):
    result = evaluate(shared_data / f"obd/bts/{campaign}/{campaign}.csv.gz", "uniform")
    rate = pl.read_csv(shared_data / f"obd/random/{campaign}/{campaign}.csv.gz")["click"].mean()
    assert result.low < rate < result.high
    assert math.isnan(result.value) if campaign == "women" else abs(result.value - rate) < 0.004
    assert "no floor" in " ".join(result.notes) or result.warnings
