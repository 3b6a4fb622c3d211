"""An experiment's round: choose an arm, and take in one measurement of all its objectives.

Values arrive in standard units, in which larger is better: a bounded objective lies in [0, 1], and one
with a stated sigma has noise of scale 1.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Generator, Longs
from onebit.engine.choice import FORBIDDEN, epsilon_greedy, sample
from onebit.engine.compiler import kernel, step
from onebit.engine.policy import Policy
from onebit.engine.random import start_draws
from onebit.engine.state import ACTIONS, FEATURES, Array

OBJECTIVES = FEATURES
"""An experiment has no context, so its objectives lie along that axis."""

RUNNING, FINISHED, CERTAIN = range(3)
"""A policy's status. CERTAIN is finished with the policy's guarantee."""

TRADED = -1.0
"""In place of a guardrail, for an objective that is traded off against the others."""

# The places in `totals`.
CHOSEN, MEASURED, FIRST_ARMS, CHANGES = range(4)


class Trial(NamedTuple):
    """What the experiment knows. Updates draw from `generator`, and choices from `draws`."""

    generator: Annotated[Generator, Array((2,))]
    totals: Annotated[Longs, Array((4,))]
    """Choices, measurements, the arms at the start, and how often arms have been added or removed since."""
    live: Annotated[Flags, Array((ACTIONS,))]
    serials: Annotated[Longs, Array((ACTIONS,))]
    """Each arm's place, from 1, among all that there have been."""
    issued: Annotated[Longs, Array((ACTIONS,))]
    """How often each arm was chosen."""
    unanswered: Annotated[Longs, Array((ACTIONS,))]
    """How often it was chosen since its last measurement came back."""
    counts: Annotated[Longs, Array((ACTIONS,))]
    """How many of its measurements have come back."""
    means: Annotated[Doubles, Array((ACTIONS, OBJECTIVES))]
    squares: Annotated[Doubles, Array((ACTIONS, OBJECTIVES))]
    """The sums of squared deviations from the means."""
    nonzero: Annotated[Longs, Array((ACTIONS, OBJECTIVES))]
    """How many of the values were not 0."""
    lost: Annotated[Longs, Array((ACTIONS,))]
    """How many of its measurements are waited for no longer."""
    bounded: Annotated[Flags, Array((OBJECTIVES,))]
    estimated: Annotated[Flags, Array((OBJECTIVES,))]
    """Whether only the data tell the size of its noise."""
    epsilon: Annotated[Doubles, Array((OBJECTIVES,))]
    guardrails: Annotated[Doubles, Array((OBJECTIVES,), start=TRADED)]
    """How far an arm may fall short of the control, or TRADED."""
    unknown: Annotated[Longs, Array((ACTIONS,), scratch=True)]
    """All 0, but in a copy whose counts include so many values that have not come, taken as 1/2."""
    probabilities: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    draws: Annotated[Generator, Array((1,), scratch=True)]
    delta: float
    budget: int
    """In measurements that come back. 0 for none."""
    control: int
    """An arm, or -1 for none."""
    sigma_checked_after: int = 5
    """How many of an arm's measurements it takes to check a stated sigma against them."""


class Recipe(NamedTuple):
    model: Any
    explore: Callable[[Any, Trial, Flags], None]
    """(model, trial, allowed): fill in `trial.probabilities`, with 0 for an arm that is not allowed.
    It must answer whatever the status, and however many measurements are outstanding."""
    update: Callable[[Any, Trial, int, int, Doubles], int]
    """(model, trial, arm, detail, values) -> status. The trial has already counted the values."""
    detail: Callable[[Any, Trial, int], int] | None = None
    """(model, trial, arm) -> what `update` will need of this choice, such as the scalarization behind it."""


class Round(NamedTuple):
    choose: Callable[..., tuple[int, float, int]]
    """(model, trial, allowed, an arm chosen elsewhere or -1) -> (arm, probability, detail)"""
    learn: Callable[..., int]
    """(model, trial, arm, detail, values) -> status"""


@cache
def round_for(recipe: Recipe) -> Round:
    """The kernels, over named tuples, for steps and loops to be built from."""
    explore, update, detail_of = recipe.explore, recipe.update, recipe.detail or _no_detail

    @kernel
    def choose(model: Any, trial: Trial, allowed: Flags, given: int) -> tuple[int, float, int]:
        explore(model, trial, allowed)
        start_draws(trial.generator, trial.totals[CHOSEN] + 1, trial.draws)
        drawn = sample(trial.probabilities, trial.draws)
        arm = drawn if given < 0 else given
        detail = detail_of(model, trial, arm)
        trial.totals[CHOSEN] += 1
        trial.issued[arm] += 1
        trial.unanswered[arm] += 1
        return arm, trial.probabilities[arm], detail

    @kernel
    def learn(model: Any, trial: Trial, arm: int, detail: int, values: Doubles) -> int:
        _count(trial, arm, values)
        status = update(model, trial, arm, detail, values)
        return FINISHED if status == RUNNING and 0 < trial.budget <= trial.totals[MEASURED] else status

    return Round(choose, learn)


@cache
def steps_for(recipe: Recipe) -> Round:
    """The same for Python to call, with the model and the trial as plain tuples."""
    Model, (choose_once, learn_once) = recipe.model, round_for(recipe)

    def choose(model: Any, trial: Any, allowed: Flags, given: int) -> tuple[int, float, int]:
        return choose_once(Model(*model), Trial(*trial), allowed, given)

    def learn(model: Any, trial: Any, arm: int, detail: int, values: Doubles) -> int:
        return learn_once(Model(*model), Trial(*trial), arm, detail, values)

    return Round(step(choose), step(learn))


@kernel
def _no_detail(model: Any, trial: Trial, arm: int) -> int:
    return 0


@kernel
def _count(trial: Trial, arm: int, values: Doubles) -> None:
    trial.totals[MEASURED] += 1
    trial.counts[arm] += 1
    trial.unanswered[arm] = 0
    for j in range(len(values)):
        trial.nonzero[arm, j] += values[j] != 0.0
        deviation = values[j] - trial.means[arm, j]
        trial.means[arm, j] += deviation / trial.counts[arm]
        trial.squares[arm, j] += deviation * (values[j] - trial.means[arm, j])


class Answer(NamedTuple):
    front: Annotated[Flags, Array((ACTIONS,))]


@kernel
def _among_answer(answer: Answer, trial: Trial, allowed: Flags) -> None:
    """Uniform over the allowed arms of the answer, or over all allowed arms if it has none."""
    for k in range(len(allowed)):
        trial.probabilities[k] = answer.front[k] if allowed[k] else FORBIDDEN
    epsilon_greedy(trial.probabilities, 0.0, trial.probabilities)


@kernel
def _keep_answer(answer: Answer, trial: Trial, arm: int, detail: int, values: Doubles) -> int:
    return FINISHED


SETTLED: Any = Recipe(Answer, _among_answer, _keep_answer)
"""What chooses in the policy's place once it is done. Its choices have the detail 0."""


class ExperimentPolicy(Policy):
    """The base of an Experiment's policies. Its arrays lie along ACTIONS and `OBJECTIVES`."""

    job = "experiment"
    takes_estimated_noise: ClassVar[bool] = False
    keeps_guardrails: ClassVar[bool] = False
    learns_in_order: ClassVar[bool] = False
    """Whether a measurement is held back until those of all earlier choices are in, or lost."""

    def steps(self, actions: int, features: int, picks: int) -> float:
        """Actions are compared in pairs, in each objective."""
        return 20.0 * actions**2 * features

    def check_trial(self, trial: Trial) -> None:
        """Raise InputError if it cannot run this experiment, or this one with the arms that are now live."""

    def restart(self, model: Any, trial: Trial) -> int:
        """Plan for the arms that are now live, at the start and after each change. Returns the status."""
        return RUNNING

    @abstractmethod
    def front(self, model: Any, trial: Trial) -> Flags:
        """Its best answer so far, among the live arms. It changes nothing."""

    @abstractmethod
    def guarantee(self) -> str:
        """One sentence on what its answer promises, and when."""

    def caveat(self, model: Any, trial: Trial) -> tuple[str, tuple[int, ...]]:
        """What the user must now be warned of, or "": a sentence with a {} for each of the arms given."""
        return "", ()

    def review_worst_case(self, model: Any, trial: Trial, whole: Trial) -> int:
        """Settle what holds whatever the `unknown` values of `whole` may be. Returns the status."""
        return RUNNING

    def lift_bounds(self, model: Any) -> Doubles | None:
        """Arms x objectives x (low, high): the narrowest that each lead over the control has been shown."""
        return None

    def samples_needed(self, model: Any, trial: Trial) -> tuple[float, bool] | None:
        """About how many more measurements it needs, and whether that is only the least."""
        return None

    @abstractmethod
    def recipe(self) -> Recipe: ...
