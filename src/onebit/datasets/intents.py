"""Public sets of messages and their intents, downloaded from their authors at a fixed commit."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from onebit.datasets.dataset import Dataset
from onebit.datasets.labelled_files import dataset_in


class Source(NamedTuple):
    url: str
    sha256: str
    rows: Callable[[Path], list[list[str]]]  # The training part, as pairs of text and label.


def _csv_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


SOURCES = {
    "banking77": Source(
        "https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/"
        "57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/train.csv",
        "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
        _csv_rows,
    ),
    "clinc150": Source(
        "https://raw.githubusercontent.com/clinc/oos-eval/"
        "828f8093932c8fe6ca7936c3d2e52903b1c523de/data/data_full.json",
        "36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0",
        lambda path: json.loads(path.read_bytes())["train"],
    ),
}


def fetch_intents(name: str) -> Dataset:
    import pooch

    source = SOURCES[name]
    path = pooch.retrieve(source.url, f"sha256:{source.sha256}", name, pooch.os_cache("onebit"))
    # Through the CSV reader, which tidies spaces, so that the set equals its copy under ONEBIT_DATA.
    with TemporaryDirectory() as folder:
        with (table := Path(folder, name)).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["text", "label"], *source.rows(Path(path))])
        return dataset_in(table, None)
