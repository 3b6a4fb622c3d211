"""Runs studies one after another. One that fails does not stop the others."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from matplotlib import style
from matplotlib.figure import Figure

from onebit.errors import InputError, quote, suggest
from onebit.reporting.pages import svg_address
from onebit.simulation.threads import interruptibly
from onebit.studies.data_cache import DataCache
from onebit.studies.study import Context, Findings, Study

_log = logging.getLogger(__name__)

_QUICK_SEEDS = 2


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
        images = [(chart.caption, _image(chart.figure)) for chart in findings.charts]
    return Outcome(study, "done", "", replace(findings, charts=()), images, seeds)


def _image(figure: Figure) -> str:
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries and not figure.legends and not any(axes.get_legend() for axes in figure.axes):
        columns = 3 if max(map(len, entries)) <= 18 else 2
        figure.legend(
            entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
        )
    return svg_address(figure)
