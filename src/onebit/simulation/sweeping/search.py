"""The grid search: check the arguments, play the grid, and confirm its winner on fresh seeds."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from onebit.errors import InputError, quote
from onebit.simulation.arguments import Prepared, Scenario, as_seeds, load, resolve_for
from onebit.simulation.sweeping.grid import GridPoint, as_grid, setting_of, settings_of
from onebit.simulation.sweeping.ranking import Role, Score, SweepRecord, as_metric, failures_in_words, ranked
from onebit.simulation.sweeping.results_file import Key, ResultsFile, identity
from onebit.simulation.sweeping.runs import Outcome, Run, Runner, on_threads
from onebit.simulation.tasks.environment_specs import is_spec
from onebit.simulation.tasks.task import Task
from onebit.simulation.threads import interruptibly
from onebit.text import counted

# Past any seed that ranks, and fixed, so that a rerun with more seeds keeps its earlier runs.
_FIRST_FRESH_SEED = 1_000_000
_FEWEST_FRESH_SEEDS = 5
_MOST_FINALISTS = 3
_MOST_WARNINGS = 5


def search(
    scenario: Scenario,
    grid: object,
    *,
    seeds: int,
    metric: str | None,
    results: str | os.PathLike[str] | None,
    cluster: object,
    progress: Callable[[float], None] = lambda share: None,
) -> SweepRecord:
    """`sweep`'s work. `progress` is called, several times a second, with the share done."""
    data = interruptibly(partial(load, scenario.data))
    name = str(scenario.data) if is_spec(scenario.data) else None
    scenario = replace(scenario, data=data)  # Workers get the data itself, and not its path.
    seed_list = as_seeds(seeds)
    lists = as_grid(grid, len(seed_list))
    if not isinstance(results, str | os.PathLike | None):
        raise InputError(f"results must be the name of a file, not {quote(results)}.")
    task = interruptibly(scenario.task)
    base, ranked_by = resolve_for(scenario.policies[0], task), as_metric(metric, task.problem)
    settings = interruptibly(lambda: settings_of(base, lists, task))
    if not any(setting.policy for setting in settings):
        raise _all_failed(settings[0], settings[0].refusal)
    fresh = range(_FIRST_FRESH_SEED, _FIRST_FRESH_SEED + max(len(seed_list), _FEWEST_FRESH_SEEDS))
    planned = sum(len(seed_list) for each in settings if each.policy) + _MOST_FINALISTS * len(fresh)
    with _runner(scenario, task, cluster) as runner:
        file = None
        if results is not None:
            made_for = interruptibly(lambda: identity(data, scenario, task))
            file = ResultsFile(results, made_for, [each.name for each in task.problem.metrics])
        cache = RunCache(runner, file, planned, progress)
        scores = cache.scores(settings, seed_list)
        ranking, failed = ranked(scores, ranked_by), [score for score in scores if score.failure]
        if not ranking:
            raise _all_failed(failed[0].setting, failed[0].failure)
        for line in failures_in_words(failed, _MOST_WARNINGS):
            logging.getLogger("onebit").warning(line)
        roles: dict[Role, GridPoint] = {"winner": ranking[0].setting}
        if len(ranking) > 1:
            roles["runner-up"] = ranking[1].setting
        roles["untuned"] = setting_of(base, {}, task)
        finalists = dict(zip(roles, cache.scores(list(roles.values()), fresh), strict=True))
    caveat = task.caveat({base.name: ranking[0].setting.policy or base})
    problem = replace(task.problem, name=name or task.problem.name).with_note(caveat)
    return SweepRecord(problem, ranked_by, list(lists), ranking, failed, fresh, finalists)


class RunCache:
    """Keeps the outcomes of a sweep's runs, so that none is played twice."""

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


def _runner(scenario: Scenario, task: Task, cluster: object) -> AbstractContextManager[Runner]:
    if cluster is None:
        return nullcontext(partial(on_threads, task))
    try:
        from onebit.simulation.sweeping.cluster import on_cluster
    except ModuleNotFoundError as error:
        raise InputError(
            f"A cluster needs onebit's extra cluster ({error.name} is missing): pip install '.[cluster]'"
        ) from None
    return on_cluster(cluster, Prepared(task) if task.embedder_digest else scenario)


def _all_failed(first: GridPoint, reason: str) -> InputError:
    return InputError(f"Every setting failed. The first was {quote(first.spec)}. {reason}")
