"""Finding the front of noisy arms: the thesis's two stages against annealing."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from onebit import pareto
from onebit.engine.arrays import Doubles, Flags
from onebit.envs import Bernoulli
from onebit.simulation import simulate
from onebit.studies import shapes
from onebit.studies.judging import below, mean, near, shown
from onebit.studies.study import Claim, Context, Findings, Study, StudyTable

IDENTIFICATION, ANNEALING, AUTO = "Identification", "Annealing", "auto"
_EPSILON = 0.1
_SIGNIFICANCE = 0.05
_BUDGET_AN_ARM = 1500  # Just above the second stage's count, for either number of arms.


class PublishedCase(NamedTuple):
    """A half of Table 6.1, and what Table 6.2 prints for it, by shape."""

    arms: int
    delta: float
    decay: float
    weights: int
    first_figure: int
    fronts: Sequence[int]
    answers: Mapping[str, Sequence[str]]
    annealing_keeps_up: bool


TEN = PublishedCase(
    10,
    0.05,
    0.5,
    10,
    1,
    (7, 5, 6),
    {IDENTIFICATION: ("7/7", "5/5", "7/6"), ANNEALING: ("4/4", "5/5", "3/3")},
    True,
)
THIRTY = PublishedCase(
    30,
    0.1,
    0.3,
    30,
    4,
    (7, 7, 12),
    {IDENTIFICATION: ("8/7", "7/7", "12/12"), ANNEALING: ("15/7", "13/5", "14/7")},
    False,
)


class Trial(NamedTuple):
    """One set of arms, with each method's answer and the samples that it took."""

    means: Doubles
    answers: Mapping[str, Flags]
    samples: Mapping[str, int]


class Score(NamedTuple):
    """One method's counts, a trial each."""

    front: Doubles
    returned: Doubles
    optimal: Doubles
    samples: Doubles


def _trial(case: PublishedCase, shape: str, seed: int, budget: int) -> Trial:
    means = shapes.points(shape, case.arms, seed)
    # The thesis's method is sure to remove only arms that are twice its epsilon behind.
    play = partial(simulate, Bernoulli(means), seed=seed, epsilon=2 * _EPSILON, delta=case.delta)
    staged = play(f"epsilon-pareto:epsilon={_EPSILON},first_stage=thesis", rounds=budget)
    annealing = f"annealing-scalarized:decay={case.decay},weights={case.weights}"
    results = {
        IDENTIFICATION: staged,
        ANNEALING: play(annealing, rounds=staged.samples),
        AUTO: play("auto", rounds=budget),
    }
    answers = {title: np.isin(np.arange(case.arms), each.front) for title, each in results.items()}
    return Trial(means, answers, {title: each.samples for title, each in results.items()})


def score(trials: Sequence[Trial], method: str) -> Score:
    def counts(trial: Trial) -> list[int]:
        front, answer = pareto.front(trial.means), trial.answers[method]
        return [front.sum(), answer.sum(), (front & answer).sum(), trial.samples[method]]

    return Score(*np.array([counts(trial) for trial in trials], float).T)


def _rare(failed: Flags, chance: float) -> bool:
    """Whether so many failures are plausible if each has this chance: a one-sided binomial test."""
    from scipy.special import bdtrc

    return bool(bdtrc(failed.sum() - 1, len(failed), chance) > _SIGNIFICANCE)


def claims(case: PublishedCase, staged: Score, annealing: Score) -> list[Claim]:
    missed, extra = staged.optimal < staged.front, staged.returned > staged.optimal
    found, annealed = staged.optimal / staged.front, annealing.optimal / annealing.front
    shares = f"It finds {shown(annealed, '.0%')} of the front, and identification {shown(found, '.0%')}."
    return [
        Claim(
            f"Identification finds every optimal arm, but for a chance of {case.delta:g}.",
            f"It missed some in {missed.sum()} of {len(missed)} runs.",
            _rare(missed, case.delta),
        ),
        Claim(
            f"It returns a dominated arm with a chance of at most {case.delta:g}.",
            f"It did in {extra.sum()} of {len(extra)} runs: "
            f"{shown(staged.returned - staged.optimal, '.1f')} such arms a run.",
            _rare(extra, case.delta),
        ),
        Claim("Annealing does well too: it finds nearly as much.", shares, near(annealed, found))
        if case.annealing_keeps_up
        else Claim("Annealing finds less of the front.", shares, below(annealed, found)),
        Claim(
            f"Identification returns {', '.join(case.answers[IDENTIFICATION])} arms (all/optimal).",
            f"{_cell(staged)} on average, of a front of {mean(staged.front):.1f}.",
            None,
            differs="The thesis's points are unpublished.",
        ),
    ]


def _cell(score: Score) -> str:
    return f"{mean(score.returned):.1f}/{mean(score.optimal):.1f}"


def _table(case: PublishedCase, trials: Mapping[str, Sequence[Trial]]) -> StudyTable:
    fronts = [f"{mean(score(each, AUTO).front):.1f}" for each in trials.values()]
    rows = [["True front, published", *map(str, case.fronts), ""], ["True front", *fronts, ""]]
    for method in (IDENTIFICATION, ANNEALING, AUTO):
        scores = [score(each, method) for each in trials.values()]
        if method in case.answers:
            rows.append([f"{method}, published", *case.answers[method], ""])
        rows.append([method, *map(_cell, scores), f"{mean([each.samples for each in scores]):,.0f}"])
    header = ["Method", *map(str.capitalize, trials), "Samples"]
    return StudyTable("Table 6.2: arms returned/optimal ones among them", header, rows)


def _run(case: PublishedCase, context: Context) -> Findings:
    budget = context.size(_BUDGET_AN_ARM * case.arms, quick=300)
    trials = {shape: [_trial(case, shape, seed, budget) for seed in context.seeds] for shape in shapes.SHAPES}
    charts = [
        shapes.picture(f"Fig 6.{number}: {case.arms} {shape} arms, first seed", first.means, first.answers)
        for number, (shape, (first, *_)) in enumerate(trials.items(), case.first_figure)
    ]
    pooled = [trial for each in trials.values() for trial in each]
    notes = [
        "Identification spends the per-arm counts of the lemmas' proofs; Alg 6.1 prints K times as many. "
        "More samples would not remove an arm that is less than epsilon behind.",
        f"auto is asked for what identification can deliver: every optimal arm, and none that is more than "
        f"{2 * _EPSILON:g} behind in both objectives.",
    ]
    verdicts = claims(case, score(pooled, IDENTIFICATION), score(pooled, ANNEALING))
    return Findings(verdicts, charts, [_table(case, trials)], notes)


def _study(case: PublishedCase) -> Study:
    return Study(
        name=f"pareto-{case.arms}",
        source=f"Zhong, Tables 6.1-6.2, Fig 6.{case.first_figure}-6.{case.first_figure + 2}",
        title=f"The front of {case.arms} Bernoulli arms",
        settings=f"Identification: epsilon {_EPSILON}, delta {case.delta}. "
        f"Annealing: decay {case.decay}, {case.weights} weights, "
        f"and by our choice as many samples as identification took. {shapes.SETTING}",
        run=partial(_run, case),
        seeds=10,
    )


TEN_ARMS, THIRTY_ARMS = _study(TEN), _study(THIRTY)
