"""The whole command with BPA, reading included, against Vowpal Wabbit on the same rows as text."""

import gzip
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from support import data, vw
from support.measure import Finished, at_least, at_most, command, fastest

import onebit

# Five times the rows cost 5 times as much if growth is linear, and 25 times if it is quadratic.
GROWTH = 5
LINEAR_WITH_NOISE = 7.5


def simulate(file: Path) -> Finished:
    return command("simulate", file, "--policy", "bpa", "--seeds", 1)


def race(title: str, name: str, copies: int, folder: Path) -> tuple[onebit.Dataset, Finished]:
    source = data.locate(name)
    dataset = onebit.read(source)
    rows = gzip.decompress(source.read_bytes()).splitlines(keepends=True)
    header = rows[: len(rows) - len(dataset)]
    rows = rows[len(header) :]
    files = [folder / f"{size}-{source.stem}" for size in ("tiny", "part", "whole")]
    for file, lines in zip(files, (rows[:500], rows * (copies // GROWTH), rows * copies), strict=True):
        file.write_bytes(b"".join(header + lines))
    text = folder / "whole.vw"
    text.write_text(vw.as_text(dataset) * copies)

    simulate(files[0])  # Compiles.
    tiny, part, whole, theirs = fastest(
        *(partial(simulate, file) for file in files),
        partial(vw.compiled_loop, text, len(dataset.actions), cached=False),
    )
    detail = f"onebit {whole.seconds:.2f} s and {whole.peak_bytes / 1e6:.0f} MB; VW {theirs.seconds:.2f} s"
    at_least(f"{title}, {len(dataset) * copies:,} rows", theirs.seconds / whole.seconds, 1, "x", detail)
    for what, field in (("Time", "seconds"), ("Memory", "peak_bytes")):
        base, small, large = (getattr(run, field) for run in (tiny, part, whole))
        growth = (large - base) / (small - base) if small > base else float("nan")
        at_most(f"{what} past start-up, for {GROWTH} times the rows", growth, LINEAR_WITH_NOISE, "x")
    return dataset, whole


if __name__ == "__main__":
    print(__doc__)
    with TemporaryDirectory() as folder:
        race("Letter", data.LETTER, 50, Path(folder))
        rcv1, run = race("RCV1, 52 classes", data.RCV1_52, 10, Path(folder))
    dense_bytes = 4 * 10 * len(rcv1) * rcv1.contexts.shape[1]
    at_most("Peak memory, as a share of the rows if dense", 100 * run.peak_bytes / dense_bytes, 10, "%")
