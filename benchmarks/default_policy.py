"""`auto`, untuned, against Vowpal Wabbit tuned for each set: played error and time a round.

Given files, it tunes Vowpal Wabbit on each of those instead: python benchmarks/default_policy.py FILE...
"""

import sys
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
from support import chart, data, vw
from support.measure import Timed, at_most, timed

import onebit

SEEDS, SMALL_SET_SEEDS, SMALL_SET = 5, 20, 8000
"""Runs on a small set differ more, so it gets more of them."""
SQUARECB, COVER, REWARDS = (
    "--squarecb --gamma_scale 1000",
    "--cover 4 --nounif --psi 0.1",
    "--loss0 -1 --loss1 0",
)
EXPLORERS = [
    SQUARECB,
    COVER,
    "--epsilon 0",
    "--epsilon 0.02",
    "--regcbopt --mellowness 0.001",
    "--bag 4 --greedify",
]

# Each set's best setting with hindsight, the error recorded for it, and any target of the set's own.
TUNED = {
    "segment.csv.gz": (f"{SQUARECB} -l 3 {REWARDS} -q ff", 0.166, 0.12),
    data.PENDIGITS: (f"{SQUARECB} -l 3 {REWARDS} -q ff", 0.060, 0.032),
    data.LETTER: (f"{COVER} -l 3", 0.540, 0.27),
    "rcv1/top_level_multiclass.svm.gz": ("--epsilon 0 -l 0.5", 0.060, 0.054),
    data.RCV1_52: (f"{SQUARECB} -l 3", 0.296, 0.22),
    "mixed/arrhythmia.csv.gz": (f"{SQUARECB} -l 3 {REWARDS}", 0.488, 1),
    "mixed/hypothyroid.csv.gz": (f"{SQUARECB} -l 0.5 -q ff", 0.060, 1),
    "mixed/kr_vs_kp.csv.gz": (f"{SQUARECB} -l 0.5", 0.082, 1),
    "mixed/page_blocks.csv.gz": (f"--epsilon 0 -l 3 {REWARDS} -q ff", 0.064, 1),
    "mixed/soybean.csv.gz": ("--regcbopt --mellowness 0.001 -l 0.5", 0.565, 1),
    "mixed/spambase.csv.gz": (f"{SQUARECB} -l 0.5 {REWARDS}", 0.093, 1),
    "mixed/waveform5000.csv.gz": (f"{COVER} -l 0.1 {REWARDS}", 0.149, 1),
}
TITLES = {
    "pendigits_train": "pendigits",
    "top_level_multiclass": "RCV1, 4 classes",
    "second_level_multiclass": "RCV1, 52 classes",
    "kr_vs_kp": "chess endgames",
    "page_blocks": "page blocks",
    "waveform5000": "waveform",
}
LARGEST_QUADRATIC = 50_000
"""Feature pairs times classes. Past it, Vowpal Wabbit takes milliseconds a round."""


def run_vw(file: Path, actions: int, setting: str) -> Timed:
    return vw.compiled_loop(file, actions, "--cb_explore_adf", "-b", "22", *setting.split(), cached=False)


def tune(file: Path, actions: int, row_length: float) -> str:
    """Explorers by learning rates; then, for the best two, the other cost encoding and quadratic features."""
    settings = [f"{explorer} -l {rate}" for explorer in EXPLORERS for rate in (0.1, 0.5, 3)]
    errors = {setting: run_vw(file, actions, setting).error_rate for setting in settings}
    extras = (
        [REWARDS, "-q ff", f"{REWARDS} -q ff"] if row_length**2 * actions < LARGEST_QUADRATIC else [REWARDS]
    )
    for setting in [f"{best} {extra}" for best in sorted(errors, key=errors.get)[:2] for extra in extras]:
        errors[setting] = run_vw(file, actions, setting).error_rate
    return min(errors, key=errors.get)


def race(path: Path, setting: str | None, folder: Path) -> tuple[Timed, Timed, str]:
    """The mean error and the least time a round, for onebit and for Vowpal Wabbit."""
    dataset = onebit.read(path)
    lines, actions, file = vw.prepared_lines(dataset), len(dataset.actions), folder / "rows.vw"
    onebit.simulate(dataset, rounds=1)  # Compiles.
    ours, theirs = [], []
    for seed in range(SMALL_SET_SEEDS if len(dataset) < SMALL_SET else SEEDS):
        order = np.random.default_rng(seed).permutation(len(dataset))
        file.write_text("".join(f"{dataset.labels[row] + 1} |f {lines[row]}\n" for row in order))
        setting = setting or tune(file, actions, fmean(line.count(" ") + 1 for line in lines))
        ours.append(timed(lambda seed=seed: onebit.simulate(dataset, seed=seed).error_rate))
        theirs.append(run_vw(file, actions, setting))
    ours, theirs = (
        Timed(min(run.seconds for run in runs) / len(dataset), fmean(run.error_rate for run in runs))
        for runs in (ours, theirs)
    )
    return ours, theirs, setting


if __name__ == "__main__":
    print(__doc__.partition("\n")[0])
    own_sets = {Path(name): (None, 1, 1) for name in sys.argv[1:]}
    errors, times, drawn = [], [], {}
    for path, (setting, recorded, target) in (
        own_sets or {data.locate(name): TUNED[name] for name in TUNED}
    ).items():
        with TemporaryDirectory() as folder:
            ours, theirs, setting = race(path, setting, Path(folder))
        rival = min(theirs.error_rate, recorded)
        speeds = f"{1e6 * ours.seconds:.1f} us a round against {1e6 * theirs.seconds:.1f}"
        detail = f"VW {theirs.error_rate:.3f} with {setting}; {speeds}"
        name = path.name.partition(".")[0]
        at_most(name, ours.error_rate, round(min(rival, target), 4), "", detail)
        errors.append(ours.error_rate / rival)
        drawn[TITLES.get(name, name)] = ours.error_rate, rival
        times.append(ours.seconds / theirs.seconds)
    at_most("Error over VW's, geometric mean", geometric_mean(errors), 0.8 if own_sets else 0.7, "x")
    at_most("Time over VW's, geometric mean", geometric_mean(times), 0.5, "x")
    if not own_sets:
        chart.draw_mistakes(drawn)
