"""A cache of a sweep's runs, so that none is played twice."""

import logging
import threading
from collections.abc import Callable, Sequence

from onebit.simulation.sweeping.grid import GridPoint
from onebit.simulation.sweeping.ranking import Score
from onebit.simulation.sweeping.results_file import Key, ResultsFile
from onebit.simulation.sweeping.runs import Outcome, Run, Runner
from onebit.text import counted


class RunCache:
    def __init__(
        self, runner: Runner, file: ResultsFile | None, planned: int, progress: Callable[[float], None]
    ) -> None:
        self._runner, self._file, self._planned, self._progress = runner, file, planned, progress
        self._outcomes: dict[Key, Outcome] = dict(file.runs) if file else {}
        self._done = 0
        self._lock = threading.Lock()
        if self._outcomes:
            held = counted(len(self._outcomes), "runs")
            logging.getLogger("onebit").info(f"Resuming: the results file holds {held}.")

    def scores(self, settings: Sequence[GridPoint], seeds: Sequence[int]) -> list[Score]:
        """Each setting's results with these seeds, playing the runs that are still missing."""
        runs = [Run(each.policy, seed) for each in settings if each.policy for seed in seeds]
        missing = [run for run in dict.fromkeys(runs) if _key(run) not in self._outcomes]
        self._done += len(runs) - len(missing)
        if missing:
            self._runner(missing, self._keep, lambda: self._progress(self._done / self._planned))
        return [self._score(setting, seeds) for setting in settings]

    def _keep(self, run: Run, outcome: Outcome) -> None:
        key = _key(run)
        with self._lock:
            self._outcomes[key] = outcome
            self._done += 1
            if self._file and not isinstance(outcome, str):  # A failure may not recur, so it is tried again.
                self._file.add(key, outcome)

    def _score(self, setting: GridPoint, seeds: Sequence[int]) -> Score:
        if setting.policy is None:
            return Score(setting, [], setting.refusal)
        runs = []
        for seed in seeds:
            outcome = self._outcomes[_key(Run(setting.policy, seed))]
            if isinstance(outcome, str):  # The mean of the seeds that survived would flatter it.
                return Score(setting, [], f"With seed {seed}: {outcome}")
            runs.append(outcome)
        return Score(setting, runs)


def _key(run: Run) -> Key:
    """Defaults are spelt out, since a later release may change them."""
    return run.policy.spec(with_defaults=True), run.seed
