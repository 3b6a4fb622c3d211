"""Runs studies one after another. One that fails does not stop the others."""

import logging
import socket
import time
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from matplotlib import style

from onebit.datasets import Dataset
from onebit.datasets.named import named_set
from onebit.errors import InputError, quote, suggest
from onebit.simulation.threads import interruptibly
from onebit.studies.study import Context, Findings, Study

_log = logging.getLogger(__name__)

_QUICK_SEEDS = 2

# The fetchers set no timeout, and try four times. After one failure the others will most likely fail too,
# but each is still asked, since it may have a copy.
_SILENT_SECONDS = 5.0
_SILENT_SECONDS_AFTER_FAILURE = 0.5


@dataclass(frozen=True)
class Outcome:
    """What became of a study. `images` holds each chart's caption, and its SVG in a data address."""

    study: Study
    status: Literal["done", "no data", "failed", "not reached"]
    problem: str = ""
    findings: Findings = field(default_factory=lambda: Findings(()))
    images: Sequence[tuple[str, str]] = ()
    seeds: int = 0
    seconds: float = 0.0


class DataCache:
    """Loads each named data set once, and gives up on a host that does not answer."""

    def __init__(self) -> None:
        self._loaded: dict[str, Dataset] = {}
        self._refused: dict[str, str] = {}

    def get(self, name: str) -> Dataset:
        """Raises an `InputError` that says how to get the data."""
        if name not in self._loaded and name not in self._refused:
            self._load(name)
        if name in self._refused:
            raise InputError(self._refused[name])
        return self._loaded[name]

    def keep_only(self, names: Collection[str]) -> None:
        """Each of the whole RCV1 sets takes most of a gigabyte."""
        self._loaded = {name: data for name, data in self._loaded.items() if name in names}

    def _load(self, name: str) -> None:
        usual = socket.getdefaulttimeout()
        socket.setdefaulttimeout(_SILENT_SECONDS_AFTER_FAILURE if self._refused else _SILENT_SECONDS)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Retry downloading|A network error|Invalid cache")
                self._loaded[name] = named_set(name, None)
        except InputError as error:
            self._refused[name] = str(error)
        finally:
            socket.setdefaulttimeout(usual)


def select(names: Sequence[str], catalogue: Sequence[Study]) -> list[Study]:
    """The named studies, each once; all of them if none is named."""
    known = {study.name: study for study in catalogue}
    for name in names:
        if name not in known:
            raise InputError(f"There is no study called {quote(name)}. {suggest(name, known)}")
    return [known[name] for name in dict.fromkeys(names or known)]


def run(studies: Sequence[Study], *, quick: bool) -> Iterator[Outcome]:
    data_cache = DataCache()
    for position, study in enumerate(studies):
        _log.info("[%d/%d] %s: %s", position + 1, len(studies), study.name, study.title)
        data_cache.keep_only({name for later in studies[position:] for name in later.data})
        started = time.perf_counter()
        try:
            outcome = interruptibly(partial(_attempt, study, data_cache, quick))
        except Exception as error:
            outcome = Outcome(study, "failed", f"{type(error).__name__}: {error}")
        yield replace(outcome, seconds=time.perf_counter() - started)


def _attempt(study: Study, data_cache: DataCache, quick: bool) -> Outcome:
    try:
        data = {name: data_cache.get(name) for name in study.data}
    except InputError as error:
        return Outcome(study, "no data", str(error))
    seeds = min(study.seeds, _QUICK_SEEDS) if quick else study.seeds
    with style.context("default"):  # The page is white, whatever the user's own Matplotlib style.
        findings = study.run(Context(quick, range(seeds), data))
        images = [(chart.caption, chart.image()) for chart in findings.charts]
    return Outcome(study, "done", "", replace(findings, charts=()), images, seeds)
