"""A `Dataset` from a file of any format. Readers are imported on use, as each brings a large library."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from onebit.datasets.dataset import Dataset
from onebit.datasets.label_column import Label, find_labels, refuse_label
from onebit.datasets.labelling import labelled, labels_in, split_table
from onebit.datasets.labels import distinct
from onebit.datasets.tags import encode_column
from onebit.files.detection import format_of, table_of
from onebit.files.opening import File, open_file


def dataset_in(path: Path, label: Label, separator: str | None = None) -> Dataset:
    with open_file(path) as file:
        kind = format_of(file)
        if kind == "libsvm":
            refuse_label(label, f"{file.name} is a libsvm file and")
            return _from_libsvm(file, separator)
        if kind == "arff":
            return _from_arff(file, label, separator)
        return split_table(table_of(file, kind), label, path.name, separator)


def _from_libsvm(file: File, separator: str | None) -> Dataset:
    from onebit.files.formats.libsvm import read_libsvm

    contexts, row_labels, origin, first_index = read_libsvm(file)
    written = distinct(row_labels, origin)
    texts = [cast(bytes, label).decode(errors="replace") for label in written.values]
    if separator is None and any("," in text for text in texts):
        separator = ","
    labels = encode_column(written._replace(values=texts), origin, None, separator)
    return replace(labelled(contexts, labels, file.path.name), first_index=first_index)


def _from_arff(file: File, label: Label, separator: str | None) -> Dataset:
    from onebit.datasets.arff_labels import arff_label
    from onebit.files.formats.arff import Arff

    arff = Arff(file)
    label = arff_label(arff) if label is None else label
    if not arff.sparse:
        return split_table(arff.table(), label, file.path.name, separator)
    found = find_labels(arff.names, label, file.name)
    contexts, labels = arff.matrix(found), labels_in(arff.columns(found), found, separator)
    return labelled(contexts, labels, file.path.name, found[0] if len(found) == 1 else None)
