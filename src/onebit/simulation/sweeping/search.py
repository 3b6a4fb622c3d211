"""The course of a sweep: check everything, play the grid, and try its winner again."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from onebit.datasets import Dataset
from onebit.datasets.coerce import as_dataset
from onebit.envs.base import Environment
from onebit.errors import InputError, quote
from onebit.simulation.arguments import as_seeds, resolve_for
from onebit.simulation.sweeping.grid import Setting, as_grid, setting_of, settings_of
from onebit.simulation.sweeping.identity import identity
from onebit.simulation.sweeping.ledger import Ledger
from onebit.simulation.sweeping.ranking import Findings, Role, Score, as_metric, failures_in_words, ranked
from onebit.simulation.sweeping.results_file import ResultsFile
from onebit.simulation.sweeping.runs import Runner, Work, on_threads
from onebit.simulation.tasks.environment_specs import from_spec, is_spec
from onebit.simulation.tasks.task import Task
from onebit.simulation.threads import interruptibly

# Past any seed that ranks, and fixed, so that a rerun with more seeds keeps its earlier runs.
_FIRST_FRESH_SEED = 1_000_000
_FEWEST_FRESH_SEEDS = 5
_MOST_FINALISTS = 3
_MOST_WARNINGS = 5


def loaded(data: object) -> Dataset | Environment:
    if isinstance(data, Environment):
        return data
    return interruptibly(lambda: from_spec(str(data)) if is_spec(data) else as_dataset(data))


def search(
    work: Work,
    grid: object,
    *,
    name: str | None,
    seeds: int,
    metric: str | None,
    results: str | os.PathLike[str] | None,
    cluster: object,
    progress: Callable[[float], None] = lambda share: None,
) -> Findings:
    """`name` stands in for the data's own. `progress` hears, several times a second, the share played."""
    seed_list = as_seeds(seeds)
    lists = as_grid(grid, len(seed_list))
    if not isinstance(results, str | os.PathLike | None):
        raise InputError(f"results must be the name of a file, not {quote(results)}.")
    task = interruptibly(work.task)
    base, ranked_by = resolve_for(work.policy, task), as_metric(metric, task.problem)
    settings = interruptibly(lambda: settings_of(base, lists, task))
    if not any(setting.policy for setting in settings):
        raise _all_failed(settings[0], settings[0].refusal)
    fresh = range(_FIRST_FRESH_SEED, _FIRST_FRESH_SEED + max(len(seed_list), _FEWEST_FRESH_SEEDS))
    planned = sum(len(seed_list) for each in settings if each.policy) + _MOST_FINALISTS * len(fresh)
    with _runner(work, task, cluster) as runner:
        ledger = Ledger(runner, _opened(results, work, task), planned, progress)
        scores = ledger.scores(settings, seed_list)
        ranking, failed = ranked(scores, ranked_by), [score for score in scores if score.failure]
        if not ranking:
            raise _all_failed(failed[0].setting, failed[0].failure)
        for line in failures_in_words(failed, _MOST_WARNINGS):
            logging.getLogger("onebit").warning(line)
        finalists = _confirmed(ledger, ranking, setting_of(base, {}, task), fresh)
    caveat = task.caveat({base.name: ranking[0].setting.policy or base})
    notes = [*task.problem.notes, *filter(None, [caveat])]
    problem = replace(task.problem, name=name or task.problem.name, notes=notes)
    return Findings(problem, ranked_by, list(lists), ranking, failed, fresh, finalists)


def _runner(work: Work, task: Task, cluster: object) -> AbstractContextManager[Runner]:
    if cluster is None:
        return nullcontext(partial(on_threads, task))
    try:
        from onebit.simulation.sweeping.cluster import on_cluster
    except ModuleNotFoundError as error:
        raise InputError(
            f"A cluster needs onebit's extra cluster ({error.name} is missing): pip install '.[cluster]'"
        ) from None
    return on_cluster(cluster, work)


def _opened(results: str | os.PathLike[str] | None, work: Work, task: Task) -> ResultsFile | None:
    if results is None:
        return None
    made_for = interruptibly(lambda: identity(work, task))
    return ResultsFile(results, made_for, [metric.name for metric in task.problem.metrics])


def _confirmed(ledger: Ledger, ranking: Sequence[Score], untuned: Setting, seeds: range) -> dict[Role, Score]:
    roles: dict[Role, Setting] = {"winner": ranking[0].setting}
    if len(ranking) > 1:
        roles["runner-up"] = ranking[1].setting
    roles["untuned"] = untuned
    return dict(zip(roles, ledger.scores(list(roles.values()), seeds), strict=True))


def _all_failed(first: Setting, reason: str) -> InputError:
    return InputError(f"Every setting failed. The first was {quote(first.spec)}. {reason}")
