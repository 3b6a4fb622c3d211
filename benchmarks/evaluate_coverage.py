"""Whether `evaluate`'s intervals hold the truth, on logs made over labelled data, and how wide they are."""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neighbors import NearestCentroid
from support.data import PENDIGITS, locate
from support.measure import at_least, at_most

import onebit

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 500
ROWS, RARE = 2000, 0.005

table = pl.read_csv(locate(PENDIGITS))
X, y = table.drop("label").to_numpy().astype(float), table["label"].to_numpy()
CLASSES = int(y.max()) + 1
guesses = NearestCentroid().fit(X, y).predict(X)
"""The target's action for each row. Logs draw rows with replacement, so its value is its accuracy."""


def uniform_logger(rows, seed, random):
    return random.integers(CLASSES, size=len(rows)), np.full(len(rows), 1 / CLASSES)


def auto_logger(rows, seed, random):
    agent, decisions = onebit.Classifier(range(CLASSES), seed=seed), []
    for row in rows:
        decisions.append(decision := agent.choose(X[row]))
        agent.learn(decision, bool(decision.action == y[row]))
    return np.array([each.action for each in decisions]), np.array([each.probability for each in decisions])


def shy_logger(rows, seed, random):
    rare = random.random(len(rows)) < RARE
    others = (guesses[rows] + random.integers(1, CLASSES, size=len(rows))) % CLASSES
    return np.where(rare, guesses[rows], others), np.where(rare, RARE, (1 - RARE) / (CLASSES - 1))


def normal_estimates(weights, rewards):
    """The inverse propensity estimate, its standard error, and the self-normalised estimate's."""
    terms, total = weights * rewards, weights.sum() or np.nan
    residuals = weights * (rewards - terms.sum() / total)
    return terms.mean(), terms.std(ddof=1) / np.sqrt(len(terms)), np.sqrt(residuals @ residuals) / total


def study(title, logger, size=ROWS, *, good_overlap=False):
    """Each log is asked about the nearest centroid, and about the uniform policy."""
    truths = {"centroid": np.mean(guesses == y), "uniform": 1 / CLASSES}
    found = {name: [] for name in truths}
    for seed in range(RUNS):
        random = np.random.default_rng(seed)
        rows = random.integers(len(y), size=size)
        actions, probabilities = logger(rows, seed, random)
        log = pl.DataFrame({"action": actions, "reward": actions == y[rows], "probability": probabilities})
        for name, target in ("centroid", actions == guesses[rows]), ("uniform", "uniform"):
            result, truth = onebit.evaluate(log, target), truths[name]
            chances = 1 / CLASSES if name == "uniform" else target
            plain, error, normalised_error = normal_estimates(chances / probabilities, actions == y[rows])
            covers = result.low <= truth <= result.high, abs(plain - truth) <= 1.96 * error
            found[name].append((*covers, result.high - result.low, 3.92 * error, 3.92 * normalised_error))
    for name, runs in found.items():
        ours, normal, width, normal_width, normalised_width = np.nanmean(runs, axis=0)
        detail = f"width {width:.3f}; the normal interval covers {normal:.1%}, width {normal_width:.3f}"
        at_least(f"{title}, {name}", 100 * ours, 95, "%", detail)
        if good_overlap:
            detail = f"over the self-normalised estimate's normal interval: {width / normalised_width:.2f}"
            at_most("  width over the normal interval's", width / normal_width, 2, "x", detail)


def clicks(random, rate, rows=20_000):
    """Four actions of equal worth, logged uniformly, for 500 users."""
    columns = {"user": random.integers(500, size=rows), "action": random.integers(4, size=rows)}
    frame = pl.DataFrame(columns | {"reward": 1.0 * (random.random(rows) < rate), "probability": 0.25})
    return frame.with_columns(pl.format("u{}", "user").alias("user"))


def unreported(random, rate, hidden):
    log = clicks(random, rate).drop("user").with_columns(reward=pl.when(~hidden).then("reward"))
    return onebit.evaluate(log, "uniform"), rate


def trained(random, judged_on):
    log, later = clicks(random, 0.3, 3000), clicks(random, 0.3, 3000)
    agent = onebit.Recommender(range(4), seed=0)
    agent.learn_from(log)
    return onebit.evaluate(judged_on(log, later), agent), 0.3


def classifiers_own(random):
    with tempfile.TemporaryDirectory() as folder:
        agent = onebit.Classifier(range(4), seed=int(random.integers(2**31)), log=Path(folder, "log"))
        for label in random.integers(4, size=500).tolist():
            agent.learn(decision := agent.choose({"x": f"v{label}"}), decision.action == label)
        return onebit.evaluate(Path(folder, "log"), "uniform"), 0.25


def three_rows(random):
    rare = random.random(3) < 0.1
    columns = {"action": 1 * rare, "reward": random.random(3) < 0.5, "probability": np.where(rare, 0.1, 0.9)}
    return onebit.evaluate(pl.DataFrame(columns).with_columns(allowed=pl.lit("0|1")), "uniform"), 0.5


NO, ROW = pl.col("reward") == 0, pl.int_range(pl.len())
TRAPS = {
    "only clicks are reported": lambda random: unreported(random, 0.06, NO),
    "the later half's noes still wait": lambda random: unreported(random, 0.05, NO & (ROW >= 10_000)),
    "1% of the noes are lost": lambda random: unreported(random, 0.05, NO & (ROW % 100 == 0)),
    "a model on its training log": lambda random: trained(random, lambda log, later: log),
    "  shuffled": lambda random: trained(random, lambda log, _: log.sample(3000, shuffle=True, seed=0)),
    "  grown to twice the rows": lambda random: trained(random, lambda *logs: pl.concat(logs)),
    "a model on a held-out log": lambda random: trained(random, lambda log, later: later),
    "uniform on a Classifier's log": classifiers_own,
    "three rows": three_rows,
}


def trap(title, run):
    found = []
    for seed in range(max(RUNS // 5, 1)):
        result, truth = run(np.random.default_rng(seed))
        left_out = "the model has learned" in " ".join(result.notes + result.warnings).lower()
        covers, has_value = result.low <= truth <= result.high, not np.isnan(result.value)
        found.append((covers, result.high - result.low, has_value, result.verdict == "better", left_out))
    covers, width, valued, better, left_out = np.mean(found, axis=0)
    detail = (
        f"width {width:.3f}; a value in {valued:.0%}, better in {better:.0%}, rows left out in {left_out:.0%}"
    )
    at_least(title, 100 * covers, 95, "%", detail)


BASKETS = {
    "lognormal, spread 1.5": lambda random, rows: random.lognormal(-(1.5**2) / 2, 1.5, rows),
    "lognormal, spread 2.5": lambda random, rows: random.lognormal(-(2.5**2) / 2, 2.5, rows),
    "Pareto, index 1.5": lambda random, rows: random.pareto(1.5, rows) * 0.5,
    "Pareto, index 1.1": lambda random, rows: random.pareto(1.1, rows) * 0.1,
    "with refunds": lambda random, rows: (
        random.lognormal(-(1.5**2) / 2, 1.5, rows) * np.where(random.random(rows) < 0.2, -1, 1.5)
    ),
}
"""Each has a mean of 1."""


def amounts(title, baskets, rows):
    """Four offers are logged uniformly, and the target always plays the last."""
    buys, sizes, found = np.array([0.06, 0.045, 0.03, 0.015]), np.array([20, 32, 60, 160]), []
    for seed in range(RUNS):
        random = np.random.default_rng(seed)
        actions = random.integers(4, size=rows)
        paid = (random.random(rows) < buys[actions]) * sizes[actions] * baskets(random, rows)
        log = pl.DataFrame({"action": actions, "reward": paid, "probability": 0.25})
        result, truth = onebit.evaluate(log, 3, rewards="amount"), buys[3] * sizes[3]
        plain, error, _ = normal_estimates(4.0 * (actions == 3), paid)
        covers = result.low <= truth <= result.high, abs(plain - truth) <= 1.96 * error
        found.append((*covers, result.low > truth, (result.high - result.low) / truth))
    (ours, normal, above, _), width = np.mean(found, axis=0), np.median(found, axis=0)[3]
    print(
        f"  {title:<24}{rows:>7,} rows: covers {ours:.1%}, lies above in {above:.1%}, median width "
        f"{width:.1f} times the value; the normal interval covers {normal:.1%}"
    )


def open_bandit(campaign):
    thompson, uniform = (
        onebit.evaluate(locate(f"obd/{logger}/{campaign}/{campaign}.csv.gz"), "uniform")
        for logger in ("bts", "random")
    )
    rate = uniform.logged.value
    value = "no value" if np.isnan(thompson.value) else f"{thompson.value:.4f}"
    print(
        f"  {campaign:<6}{value} in {thompson.low:.4f} to {thompson.high:.4f}, from "
        f"{thompson.effective_samples:.0f} effective samples; the uniform log's rate is {rate:.4f}   "
        + ("met" if thompson.low <= rate <= thompson.high else "MISSED")
    )


if __name__ == "__main__":
    logging.getLogger("onebit").setLevel(logging.ERROR)
    print(f"Coverage of 95% intervals in {max(RUNS // 5, 1)} logs that invite a wrong answer")
    for title, run in TRAPS.items():
        trap(title, run)
    print(f"Coverage of 95% intervals in {RUNS} logs of {ROWS:,} rows of Pendigits")
    study("uniform logger", uniform_logger, good_overlap=True)
    study("uniform logger, 20,000 rows", uniform_logger, 20_000, good_overlap=True)
    study("auto while it learns", auto_logger)
    study(f"logged at {RARE}", shy_logger)
    print(f"Coverage of 95% intervals in {RUNS} logs of amounts")
    for title, baskets in BASKETS.items():
        for rows in ROWS, 50_000:
            amounts(title, baskets, rows)
    print("Open Bandit: the uniform policy, from the Thompson log")
    for campaign in "all", "men", "women":
        open_bandit(campaign)
