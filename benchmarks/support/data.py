"""The real data sets that the benchmarks run on."""

import os
import sys
from pathlib import Path

LETTER = "letter.csv.gz"
PENDIGITS = "pendigits_train.csv.gz"
RCV1_52 = "rcv1/second_level_multiclass.svm.gz"


def locate(name: str) -> Path:
    folder = Path(os.environ.get("ONEBIT_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
    if not (folder / name).exists():
        sys.exit(f"{name} is not in {folder}. Set ONEBIT_DATA to the folder that holds it.")
    return folder / name
