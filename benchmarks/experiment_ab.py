"""The Experiment's `auto` as an A/B/n test: revenue, ties, a guardrail, and measurements that come late."""

import heapq
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from support.measure import at_most

from onebit import Experiment, ExperimentResult, Objective
from onebit.engine.compiler import entry
from onebit.experiment.auto.comparisons import AutoExperimentModel
from onebit.experiment.auto.policy import AutoExperiment
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.rounds import CERTAIN, RUNNING, Trial, round_for

choose, learn = round_for(AutoExperiment().recipe())
TIES = {
    "5% buy, spread 1.5": ((0.05, 0.05), (50, 50), 1.5),
    "1% buy, spread 2": ((0.01, 0.01), (50, 50), 2.0),
    "5% buy at 50 against 0.5% at 500, spread 1": ((0.05, 0.005), (50, 500), 1.0),
}
"""The chances of a sale, the mean baskets, and the deviation of a basket's logarithm."""
UNLIKE_TAILS = (0.3, 1.5), (0.3, 2.0), (1.0, 2.0)


def sales(
    seed: int, buys: tuple[float, ...], baskets: tuple[float, ...], spread: ArrayLike, each: int
) -> np.ndarray:
    random, shape = np.random.default_rng(seed), (each, 2)
    return (random.random(shape) < buys) * random.lognormal(
        np.log(baskets) - np.square(spread) / 2, spread, shape
    )


def finish(experiment: Experiment, measure: Callable[..., Any]) -> ExperimentResult:
    while not experiment.done:
        decision = experiment.choose()
        experiment.learn(decision, measure(decision.action))
    return experiment.result()


@entry
def play(packed_model: Any, packed_trial: Any, paid: np.ndarray) -> int:
    """An Experiment's own rounds, in one compiled call. `paid` is samples x actions x objectives."""
    model, trial = AutoExperimentModel(*packed_model), Trial(*packed_trial)
    for _ in range(trial.budget):
        arm, _, detail = choose(model, trial, trial.live, -1)
        status = learn(model, trial, arm, detail, paid[trial.counts[arm], arm])
        if status != RUNNING:
            return status
    return RUNNING


def ab_test(paid: np.ndarray, seed: int, sigma: float | None = None) -> tuple[int, int | None]:
    """The samples, and the winner if there is one."""
    settings: dict[str, Any] = {"control": 0, "budget": 2 * len(paid) - 2, "estimated": np.array([not sigma])}
    learner = ExperimentLearner(AutoExperiment(), 2, np.array([False]), np.zeros(1), seed=seed, **settings)
    learner.take_status(play(tuple(learner.model), tuple(learner.trial), paid[..., None] / (sigma or 1)))
    return learner.samples, int(learner.front().argmax()) if learner.status == CERTAIN else None


def plain_sequential_test(paid: np.ndarray) -> int:
    """The samples of an even split with an asymptotic confidence sequence, tightest at 5,000 a variant."""
    n, rho = np.arange(1, len(paid) + 1), (-2 * np.log(0.05) + np.log(1 - 2 * np.log(0.05))) / 5000
    means = paid.cumsum(0) / n[:, None]
    variance = ((paid**2).cumsum(0) / n[:, None] - means**2).sum(1)
    radius = np.sqrt(variance * 2 * (n * rho + 1) / (n**2 * rho) * np.log(np.sqrt(n * rho + 1) / 0.05))
    stops = np.flatnonzero((abs(means[:, 1] - means[:, 0]) > radius) & (n >= 500))
    return 2 * int(n[stops[0]] if len(stops) else len(paid))


def revenue() -> None:
    runs = []
    for seed in range(100):
        samples, winner = ab_test(paid := sales(seed, (0.05, 0.075), (50, 50), 1.5, 100_000), seed)
        runs.append((samples, plain_sequential_test(paid), winner == 1))
    ours, plain, right = np.mean(runs, axis=0)
    at_most(
        "revenue, samples over a plain test's", ours / plain, 1.15, "x", f"{ours:,.0f}; {right:.0%} right"
    )


def ties() -> None:
    def report(what: str, outcomes: Iterable[tuple[int, int | None]]) -> None:
        share = np.mean([winner is not None for _, winner in outcomes])
        at_most(f"winners in a tie: {what}", 100 * share, 5, "%", "")

    for what, shop in TIES.items():
        report(what, (ab_test(sales(seed, *shop, 5000), seed) for seed in range(200)))
    pilots = (sales(seed, *TIES["5% buy, spread 1.5"], 5500) for seed in range(200))
    report(
        "sigma from a pilot of 1,000",
        (ab_test(x[500:], seed, x[:500].std()) for seed, x in enumerate(pilots)),
    )
    for spreads in UNLIKE_TAILS:
        runs = (ab_test(sales(seed, (0.05, 0.05), (50, 50), spreads, 100_000), seed) for seed in range(400))
        report(f"5% buy, spreads {spreads}, 200,000 samples", runs)


def light_tail_wins() -> None:
    """What the allowance for a heavier tail costs."""
    shop = (0.05, 0.075), (50, 50), (1.5, 0.3)
    samples, winners = zip(*(ab_test(sales(seed, *shop, 100_000), seed) for seed in range(100)), strict=True)
    at_most(
        "the lighter tail is better: missed",
        100 - winners.count(1),
        5,
        "%",
        f"{np.mean(samples):,.0f} samples",
    )


def guardrail() -> None:
    rates = np.array([(0.05, 0.01), (0.065, 0.01), (0.05, 0.01), (0.075, 0.04)])
    objectives = {"bought": Objective("max"), "failed": Objective("min", guardrail=0.01)}

    def run(seed: int) -> tuple[int, float, bool]:
        random = np.random.default_rng(seed)
        result = finish(
            Experiment(range(4), objectives, control=0, epsilon=0.008, seed=seed),
            lambda action: dict(zip(objectives, (random.random(2) < rates[action]).tolist(), strict=True)),
        )
        return result.samples, result.counts[3] / result.samples, result.certain and result.front == (1,)

    samples, share, right = np.mean([run(seed) for seed in range(20)], axis=0)
    at_most(
        "the unsafe action's share", 100 * share, 10, "%", f"of {samples:,.0f} samples; {right:.0%} right"
    )


def race(objective: Objective, lost: float, seed: int) -> ExperimentResult:
    """100 requests a second, each reported as it ends. Those of action 0 take 0.5 or 10, and of 1 about 4."""
    experiment, random = Experiment([0, 1], {"seconds": objective}, seed=seed), np.random.default_rng(seed)
    due: list[tuple[float, str, float]] = []
    for t in range(60_000):
        decision = experiment.choose()
        seconds = random.uniform(3, 5) if decision.action else 10.0 if random.random() < 0.5 else 0.5
        if random.random() >= lost:
            heapq.heappush(due, (t + 100 * seconds, decision.id, seconds))
        while due and due[0][0] <= t:
            experiment.learn(*heapq.heappop(due)[1:])
        if experiment.done:
            break
    return experiment.result()


def latency() -> None:
    for objective in Objective("min", low=0, high=10), Objective("min", sigma="auto"):
        for lost in 0.0, 0.05:
            results = [race(objective, lost, seed) for seed in range(20)]
            missed = np.mean([not (each.certain and each.front == (1,)) for each in results])
            detail = f"{np.mean([each.samples for each in results]):,.0f} samples"
            at_most(f"wrong or open: {objective}, {lost:.0%} lost", 100 * missed, 10, "%", detail)


if __name__ == "__main__":
    print(__doc__)
    warnings.simplefilter("ignore")
    revenue()
    ties()
    light_tail_wins()
    guardrail()
    latency()
