"""`simulate`: one policy and one seed, with every round kept."""

import logging
import os
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl
from numpy.typing import ArrayLike

from onebit.engine.policy import Policy
from onebit.engine.random import check_seed
from onebit.errors import InputError, quote
from onebit.simulation.arguments import Scenario, named_policies
from onebit.simulation.estimates import PolicyResult
from onebit.simulation.run import play
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import Chunk, Problem
from onebit.simulation.threads import in_threads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_log = logging.getLogger(__name__)


class Result:
    """What `simulate` gives.

    Each metric is an attribute. For classification they are `error_rate`, the share of rounds in which the
    action played was wrong, and `greedy_error_rate`, the same for the policy's best guess.

    For multilabel data they are `precision`, `recall`, `f1`, `one_error`, `hamming_loss`, `cardinality`
    and `gentile_orabona_loss`, of the greedy sets, and again with `played_` in front.

    For an environment they are `regret`, summed over all rounds, and `mean_reward`.

    For an experiment they are `regret` (Pareto regret), `samples`, `right` and `certain`, with the answer
    as `front`.
    """

    def __init__(self, problem: Problem, result: PolicyResult, chunks: Sequence[Chunk]) -> None:
        self._problem = problem
        self._result = result
        self._chunks = chunks
        vars(self).update({metric.name: result.estimate(metric)[0] for metric in problem.metrics})
        vars(self).update(result.tallies[0].outcome)

    if TYPE_CHECKING:  # Which metrics there are depends on the data.

        def __getattr__(self, metric: str) -> Any: ...

    @cached_property
    def actions(self) -> list[Any]:
        """What was played in each round: a name, a tuple of tags, an arm's number, or a point of the ball."""
        return [action for chunk in self._chunks for action in chunk.actions()]

    @property
    def rounds_per_second(self) -> float:
        """The speed of play. Reading the data and compiling are left out."""
        return self._result.rounds_per_second

    def to_frame(self) -> pl.DataFrame:
        """A row for each round: what was played, with what probability, and how it went."""
        rounds = pl.concat([chunk.to_frame() for chunk in self._chunks], rechunk=True)
        return rounds.select(pl.int_range(pl.len()).alias("round"), pl.all())

    def plot(self) -> "Figure":
        """A Matplotlib figure of each metric over the rounds, cumulative and windowed."""
        from onebit.simulation.plots import figure

        return figure(self._problem, [self._result])

    def __repr__(self) -> str:
        shown = {each.name: f"{getattr(self, each.name):.4g}" for each in self._problem.metrics}
        shown |= {name: quote(value) for name, value in self._result.tallies[0].outcome.items()}
        metrics = ", ".join(f"{name}={value}" for name, value in shown.items())
        return f"Result(policy={self._result.spec!r}, rounds={self._problem.rounds}, {metrics})"


def simulate(
    data: object,
    policy: Policy | str = "auto",
    *,
    seed: int = 0,
    shuffle: bool = True,
    rounds: int | None = None,
    scale: bool = True,
    embedder: str | os.PathLike[str] | None = None,
    epsilon: ArrayLike | None = None,
    delta: float | None = None,
) -> Result:
    """Replay labelled data to a policy that hears only whether each of its answers was right.

    `data` is a path, the name of a data set, a `Dataset`, a data frame or `(X, y)`. `rounds` defaults to one
    pass over the rows; more than that makes further passes, each shuffled afresh. `scale` standardises the
    features, using only the rows already seen. `embedder` is a sentence-embedding model for the rows' text,
    as for a `Classifier`.

    `data` may also be one of `onebit.envs`, or its spec such as "bernoulli:0.5,0.4", for a recommender's
    policy to play. `rounds` then defaults to 10,000, or to as many as the environment lists.

    Bernoulli or Gaussian arms are played as an `Experiment` if their `means` are 2-D, if the policy is an
    experiment's, or if `epsilon` (default 0) or `delta` (default 0.05) is given. `rounds` is then its budget.

    >>> import onebit
    >>> result = onebit.simulate("digits", "bpa", seed=0)
    >>> len(result.actions), result.error_rate < 0.5
    (1797, True)
    """
    seed = check_seed(seed)

    def run(stop: threading.Event) -> Result:
        task = Scenario(data, [policy], rounds, shuffle, scale, epsilon, delta, embedder).task()
        if task.problem.rounds > task.most_kept_rounds:
            raise InputError(
                f"simulate keeps every round, and so plays at most {task.most_kept_rounds:,}. "
                "For a longer run use compare, which keeps only the curves."
            )
        [(spec, resolved)] = named_policies([policy], task)
        if caveat := task.caveat({spec: resolved}):
            _log.warning(caveat)
        tally = Tally(task.problem)
        chunks = list(play(task, resolved, seed, tally, stop))
        return Result(task.problem, PolicyResult(spec, resolved, [tally]), chunks)

    return in_threads([run])[0]
