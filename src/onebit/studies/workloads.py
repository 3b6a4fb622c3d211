"""How the linear classifiers' studies play each data set, and where that departs from the thesis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from onebit.studies.classifier_runs import SEEDS, Results, error_charts, error_table, play
from onebit.studies.study import Claim, Context, Findings, Study

PUBLISHED_ROUNDS = 100_000
_QUICK_ROUNDS = 300

Judge = Callable[[Results], list[Claim]]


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
        self, name: str, figure: str, title: str, settings: str, run: Callable[[Context], Findings]
    ) -> Study:
        """The study of one of the thesis's figures on this data."""
        scaling = (
            "standardised from past rows, with a constant, to length 1" if self.dense else "as they come"
        )
        settings = f"One shuffled pass of {self.rows:,} rounds, features {scaling}. {settings}"
        return Study(name, f"Zhong, {figure}", title, settings, run, [self.name], SEEDS)

    def comparison(
        self, name: str, figure: str, title: str, settings: str, specs: Mapping[str, str], judge: Judge
    ) -> Study:
        """A study that plays the titled specs, and shows their errors. SynSep's need a log scale."""

        def run(context: Context) -> Findings:
            results = self.play(context, specs)
            claims = [replace(claim, differs=self.differs(context)) for claim in judge(results)]
            return Findings(claims, error_charts(figure, results, log=self is SYNSEP), [error_table(results)])

        return self.study(name, figure, title, settings, run)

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
