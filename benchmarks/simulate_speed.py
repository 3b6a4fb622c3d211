"""`simulate` with BPA on data in memory, scaling included, against Vowpal Wabbit's compiled loop."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from support import data, vw
from support.measure import fastest, show_race, timed

import onebit


def race(title: str, name: str, target: float, folder: Path) -> None:
    dataset = onebit.read(data.locate(name))
    text = folder / f"{Path(name).name}.vw"
    text.write_text(vw.as_text(dataset))
    onebit.simulate(dataset, "bpa", rounds=1)  # Compiles.
    ours, *theirs = fastest(
        lambda: timed(lambda: onebit.simulate(dataset, "bpa").error_rate),
        # It parses on a second thread, so its cache does not always help: it gets the better of the two.
        *(partial(vw.compiled_loop, text, len(dataset.actions), cached=cached) for cached in (True, False)),
        repeats=5,
    )
    show_race(title, ours, min(theirs, key=lambda run: run.seconds), rounds=len(dataset), target=target)


if __name__ == "__main__":
    print(__doc__)
    with TemporaryDirectory() as folder:
        race("Letter", data.LETTER, 30, Path(folder))
        race("RCV1, 52 classes", data.RCV1_52, 30, Path(folder))
