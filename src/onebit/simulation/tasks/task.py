"""The interface of a simulated task. Running, tables, plots and reports are the same for every kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import polars as pl
from numpy.typing import NDArray

from onebit.engine.arrays import Doubles, Longs
from onebit.engine.policy import Policy

KEPT_BYTES = 5 * 2**30


@dataclass(frozen=True)
class Metric:
    """A quantity measured in every round, and reported as its mean over the rounds, or as its sum."""

    name: str
    title: str
    meaning: str
    style: str = ".1%"
    bounds: tuple[float, float] = (0.0, 1.0)
    group: str = ""
    """Each group gets a table of its own. Metrics of one title are drawn side by side."""
    summed: bool = False
    drawn: bool = True
    """Whether it has curves, as well as a place in the table."""
    better: Literal["lower", "higher", "neither"] = "lower"


@dataclass(frozen=True)
class Baseline:
    """What can be had without learning, to judge the policies by."""

    title: str
    detail: str
    values: Mapping[str, float]
    key: str = "best_constant"
    """Its name in JSON."""
    sums: Mapping[str, Callable[[Longs], Doubles]] = field(default_factory=dict)
    """A metric's sum up to each of the given rounds. Without it the baseline is drawn level."""


@dataclass(frozen=True)
class Problem:
    """All that tables, plots and reports know of a task. It holds none of the data."""

    name: str
    counts: Mapping[str, int]
    rounds: int
    settings: Sequence[str]
    metrics: Sequence[Metric]
    baseline: Baseline
    lai_robbins: float | None = None
    """The constant c of the lower bound on regret, c ln t, where it is known."""
    notes: Sequence[str] = ()

    def with_note(self, note: str) -> Self:
        return replace(self, notes=[*self.notes, note]) if note else self


class Chunk(ABC):
    """The record of some consecutive rounds."""

    outcome: Mapping[str, Any] = {}
    """What the run has concluded, by name, in a job that ends with an answer."""

    @abstractmethod
    def measures(self) -> Sequence[NDArray[Any]]:
        """For each of the problem's metrics, its value in each round. Ask before playing on."""

    @abstractmethod
    def actions(self) -> list[Any]:
        """What was played in each round, by name."""

    @abstractmethod
    def to_frame(self) -> pl.DataFrame:
        """A row for each round."""


Player = Callable[[int], Chunk]
"""A run in progress. Each call plays at least one more round, and at most the given number."""


class Task(ABC):
    """A problem that is ready to be played, by any number of threads at once."""

    problem: Problem
    job: str
    data_kind: str
    """Completes "the data is", for a policy of another job."""
    most_kept_rounds: int
    """How many rounds' records fit in about 5 GiB."""
    embedder_digest: str | None = None

    @abstractmethod
    def default_policies(self) -> Sequence[str]:
        """What the command line compares when it is given no policy."""

    @abstractmethod
    def check(self, policy: Policy) -> None:
        """Raise `InputError` if the policy cannot play this task. It keeps nothing allocated."""

    def caveat(self, policies: Mapping[str, Policy]) -> str:
        """What a reader of the results must know about how these policies, by spec, are played, or ""."""
        return ""

    @abstractmethod
    def model_bytes(self, policy: Policy) -> int:
        """The memory that each of the policy's runs needs."""

    @abstractmethod
    def start(self, policy: Policy, seed: int) -> Player:
        """A new run. Its code is compiled here, so that no round is charged with that time."""
