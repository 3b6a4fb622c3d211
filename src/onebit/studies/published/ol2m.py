"""How OL2M's regret and its width grow in 100 dimensions, on a finite set and on the unit ball."""

from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Longs
from onebit.envs import Logistic
from onebit.policies import OL2M
from onebit.recommender.policies.ellipsoids.ol2m import set_widths
from onebit.reporting.style import INK
from onebit.simulation import simulate
from onebit.simulation.arguments import Scenario
from onebit.simulation.threads import in_threads
from onebit.studies import judging
from onebit.studies.drawing import Chart
from onebit.studies.judging import mean, shown
from onebit.studies.study import Claim, Context, Findings, Study, StudyTable

THEORETICAL, UNIFORM = "Theoretical width", "Uniform play"
_FEATURES, _ARMS, _ROUNDS, _POINTS = 100, 1000, 100_000, 40
_LAZY = 0.1
_ETAS = (0.1, 0.001)
_UNPUBLISHED = "The talk's widths, weights and number of rounds are not known."


class Curves(NamedTuple):
    """Each is seeds by checkpoints. The last two are NaN for a policy that has no width."""

    regret: Doubles
    gamma: Doubles
    bound: Doubles
    """Theorem 2's, which is for the theoretical width."""


def _environment(seed: int, on_ball: bool) -> Logistic:
    vectors = np.random.default_rng(seed).normal(size=(1 + _ARMS, _FEATURES))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Logistic(None if on_ball else vectors[1:], vectors[0])


def width_and_bound(policy: OL2M, played: Doubles, ends: Longs) -> tuple[Doubles, Doubles]:
    """Both follow from the points played, through ln det Z."""
    rule, matrix, log_dets = policy.constants()["rule"], np.eye(played.shape[1]), np.empty(len(ends))
    for at, block in enumerate(np.split(played, ends)[:-1]):
        matrix += rule.beta / (2 * policy.lam) * block.T @ block
        log_dets[at] = np.linalg.slogdet(matrix)[1]
    # The policy's own rule, given each checkpoint as if it were one of its models.
    model: Any = SimpleNamespace(
        rule=rule, lam=policy.lam, counts=ends, log_dets=log_dets, gammas=np.empty(len(ends))
    )
    set_widths(model)
    # A lazy policy's stale width costs it this factor.
    return model.gammas, 4 * np.sqrt((1 + policy.lazy) * model.gammas * ends * log_dets / rule.beta)


def _play(env: Logistic, policy: OL2M | str, seed: int, ends: Longs, _: object) -> Doubles:
    log = simulate(env, policy, seed=seed, rounds=int(ends[-1]), scale=False).to_frame()
    regret, played = log["regret"].to_numpy()[ends - 1], log["action"].to_numpy()
    if not isinstance(policy, OL2M):
        return np.array([regret, *np.full((2, len(ends)), np.nan)])
    points = played.astype(np.float64) if env.arms is None else env.arms[played]
    return np.array([regret, *width_and_bound(policy, points, ends)])


def claims(ends: Longs, results: Mapping[str, Curves], uniform: Doubles) -> list[Claim]:
    """`results` are those of OL2M, and `uniform` is each seed's regret under uniform play."""
    regret, gamma, bound = results[THEORETICAL]
    earlier, later = judging.last_gains(ends, gamma)
    best = min(results, key=lambda title: mean(results[title].regret[:, -1]))
    exponent = judging.exponent(ends, results[best].regret)
    return [
        Claim(
            "The theoretical width gamma grows as d ln t (Theorem 1).",
            f"The last two doublings of t add {mean(earlier):,.0f} and {mean(later):,.0f}. "
            f"It ends at {mean(gamma[:, -1]) / (_FEATURES * np.log(ends[-1])):.1f} d ln t.",
            judging.like_logarithm(ends, gamma),
        ),
        Claim(
            "With it, regret stays under the bound of Theorem 2.",
            f"Regret {shown(regret[:, -1], ',.0f')}, against a bound of {mean(bound[:, -1]):,.0f}. "
            f"Uniform play has {mean(uniform):,.0f}.",
            bool((regret <= bound).all()),
        ),
        Claim(
            "Regret grows as √T, up to logarithms, within the run.",
            f"The width with the least regret ({best.lower()}) has the exponent {shown(exponent, '.2f')}; "
            f"√T ln T has {judging.root_exponent(ends):.2f}.",
            judging.like_root(ends, results[best].regret),
            _UNPUBLISHED,
        ),
    ]


def _charts(ends: Longs, results: Mapping[str, Curves], uniform: Doubles) -> list[Chart]:
    regrets = Chart("Regret", "Round", "Regret so far")
    for position, (title, result) in enumerate(results.items()):
        regrets.band(ends, result.regret, title, position)
    regrets.axes.plot(ends, mean(uniform) * ends / ends[-1], "--", color=INK, linewidth=1, label=UNIFORM)
    regrets.axes.set_ylim(bottom=0)
    widths = Chart("The theoretical width: ln t would be a straight line", "Round", "Gamma")
    widths.band(ends, results[THEORETICAL].gamma, THEORETICAL, 0)
    widths.axes.set_xscale("log")
    return [regrets, widths]


def _table(ends: Longs, results: Mapping[str, Curves], uniform: Doubles) -> StudyTable:
    rows = [
        [
            title,
            shown(result.regret[:, -1], ",.0f"),
            shown(judging.exponent(ends, result.regret), ".2f"),
            "" if np.isnan(result.gamma).any() else f"{mean(result.gamma[:, -1]):,.2f}",
        ]
        for title, result in results.items()
    ]
    rows.append([UNIFORM, shown(uniform, ",.0f"), "1", ""])
    return StudyTable("At the last round", ["Policy", "Regret", "Its exponent", "Gamma"], rows)


def _run(on_ball: bool, context: Context) -> Findings:
    rounds = context.size(_ROUNDS, quick=_POINTS)
    ends = np.linspace(0, rounds, _POINTS + 1).astype(np.int64)[1:]
    envs = {seed: _environment(seed, on_ball) for seed in context.seeds}

    def result(policy: OL2M | str) -> Curves:
        jobs = [partial(_play, env, policy, seed, ends) for seed, env in envs.items()]
        return Curves(*np.stack(in_threads(jobs, at_once=len(jobs)), axis=1))

    lazy = _LAZY if on_ball else 0.0
    results = {THEORETICAL: result(OL2M(width="theoretical", lazy=lazy))}
    results |= {f"Tuned, eta {eta:g}": result(OL2M(eta=eta, lazy=lazy)) for eta in _ETAS}
    tasks = [Scenario(env, rounds=rounds).task() for env in envs.values()]
    uniform = np.array([task.problem.baseline.values["regret"] for task in tasks])
    verdicts, notes = claims(ends, results, uniform), [judging.LOGARITHM_RULE, judging.ROOT_RULE]
    if on_ball:
        notes.append("auto needs a finite set of arms, and cannot play on the unit ball.")
    else:
        results["auto"] = result("auto")
    return Findings(verdicts, _charts(ends, results, uniform), [_table(ends, results, uniform)], notes)


_CHOICES = f"The rest is our choice: random true weights of length 1, norm 1, lam 1, {_ROUNDS:,} rounds"
FINITE = Study(
    name="ol2m-arms",
    source="Zhang, first experiment",
    title="OL2M on 1,000 arms",
    settings=f"A logit model, {_FEATURES} features, {_ARMS:,} arms. {_CHOICES}, and random arms of length 1.",
    run=partial(_run, False),
    seeds=3,
)
BALL = Study(
    name="ol2m-ball",
    source="Zhang, second experiment",
    title="OL2M on the unit ball",
    settings=f"A logit model, {_FEATURES} features. {_CHOICES}, and lazy={_LAZY}, as a choice costs d³.",
    run=partial(_run, True),
    seeds=3,
)
