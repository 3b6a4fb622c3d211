"""How the linear classifiers' studies play each data set, and where that departs from the thesis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from onebit.studies.classifier_runs import SEEDS, Results, play
from onebit.studies.study import Context, Findings, Study

PUBLISHED_ROUNDS = 100_000
_QUICK_ROUNDS = 300


@dataclass(frozen=True)
class Workload:
    """One shuffled pass over a named set, of at most the thesis's 100,000 rounds.

    Attributes:
        rows: How many the thesis played.
        dense: A few features in arbitrary units, which are scaled. Words are left as they are.
    """

    name: str
    title: str
    rows: int = PUBLISHED_ROUNDS
    dense: bool = False

    def study(
        self, family: str, figure: str, title: str, settings: str, run: Callable[[Context], Findings]
    ) -> Study:
        """The study of one of the thesis's figures on this data."""
        scaling = (
            "standardised from past rows, with a constant, to length 1" if self.dense else "as they come"
        )
        settings = f"One shuffled pass of {self.rows:,} rounds, features {scaling}. {settings}"
        return Study(f"{family}-{self.name}", f"Zhong, {figure}", title, settings, run, [self.name], SEEDS)

    def play(self, context: Context, specs: Mapping[str, str]) -> Results:
        data = context.data[self.name]
        rounds = context.size(min(len(data), self.rows), quick=_QUICK_ROUNDS)
        return play(data, specs, context.seeds, rounds, scale=self.dense)

    def differs(self, context: Context) -> str:
        rows = len(context.data[self.name])
        return f"Our {self.title} has {rows:,} rows, not {self.rows:,}." if rows < self.rows else ""


SYNSEP = Workload("synsep", "SynSep")
SYNNONSEP = Workload("synnonsep", "SynNonSep")
RCV1_TOP = Workload("rcv1-top", "RCV1")
RCV1 = Workload("rcv1", "RCV1")
PENDIGITS = Workload("pendigits", "Pen-based", 10_992, dense=True)
LETTER = Workload("letter", "Letter", 20_000, dense=True)
