"""What a study declares, and what running it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from onebit.datasets import Dataset
from onebit.studies.drawing import Chart


class Verdict(StrEnum):
    HOLDS = "holds"
    DOES_NOT_HOLD = "does not hold"
    DATA_DIFFERS = "data differs"


@dataclass(frozen=True)
class Claim:
    """A published statement, in our words, beside what this run found.

    Attributes:
        holds: Computed from the results, as by `judging`. None if they cannot be compared with the paper's.
        differs: How our data is not the paper's, if it is not. A failure is then no refutation.

    >>> Claim("It ends at 5%.", "9.1%", holds=False, differs="A quarter of the rows.").verdict.value
    'data differs'
    """

    published: str
    ours: str
    holds: bool | None
    differs: str = ""

    def __post_init__(self) -> None:
        if self.holds is None and not self.differs:
            raise ValueError("A claim that cannot be judged must say how the data differs.")

    @property
    def verdict(self) -> Verdict:
        if self.holds:
            return Verdict.HOLDS
        return Verdict.DATA_DIFFERS if self.differs else Verdict.DOES_NOT_HOLD


@dataclass(frozen=True)
class StudyTable:
    """Cells ready to show. The first of each row names it."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Findings:
    claims: Sequence[Claim]
    charts: Sequence[Chart] = ()
    tables: Sequence[StudyTable] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Context:
    """What a study is given: the seeds to run, and each data set that it declared, by name."""

    quick: bool
    seeds: Sequence[int]
    data: Mapping[str, Dataset]

    def size(self, full: int, quick: int) -> int:
        return min(full, quick) if self.quick else full


@dataclass(frozen=True)
class Study:
    """One published experiment.

    Attributes:
        name: What the command line calls it.
        source: Where it is published, such as "Zhong 2016, Fig 5.1".
        settings: The published settings, and our choices where the source is silent.
        data: The named sets that it needs.
        seeds: How many a full run has. A quick run has two.
    """

    name: str
    source: str
    title: str
    settings: str
    run: Callable[[Context], Findings]
    data: Sequence[str] = ()
    seeds: int = 5
