"""A Tagger's `auto`, untuned: its greedy sets over one shuffled pass, as the mean of 10 seeds."""

import dataclasses

import numpy as np
from scipy.sparse import csr_array
from support import data
from support.measure import at_most

import onebit


def with_one_tag(dataset: onebit.Dataset) -> onebit.Dataset:
    """Each row's class as its only tag."""
    return dataclasses.replace(
        dataset, labels=csr_array(np.eye(len(dataset.actions), dtype=bool)[dataset.labels])
    )


def measure(title: str, dataset: onebit.Dataset, *, hamming_loss: float, one_error: float) -> None:
    [means] = onebit.compare(dataset, ["auto"], seeds=10).to_frame().to_dicts()
    at_most(f"{title}: Hamming loss", means["hamming_loss"], hamming_loss, "")
    at_most(f"{title}: one-error", means["one_error"], one_error, "")
    true_tags = dataset.labels.sum() / len(dataset)
    at_most(f"{title}: tags proposed over true tags", means["played_cardinality"] / true_tags, 1.25, "x")


if __name__ == "__main__":
    print(__doc__)
    measure("Yeast", onebit.read(data.locate("yeast.csv.gz"), "y_*"), hamming_loss=0.21, one_error=0.24)
    rcv1 = onebit.read(data.locate("rcv1/topics_multilabel.svm.gz"))
    measure("RCV1", rcv1, hamming_loss=0.0135, one_error=0.063)
    measure("Medical", onebit.read(data.locate("formats/medical.arff")), hamming_loss=0.0205, one_error=0.44)
    measure("Letter", with_one_tag(onebit.read(data.locate(data.LETTER))), hamming_loss=0.021, one_error=0.39)
    banking = with_one_tag(onebit.read(data.locate("text/banking77_train.csv.gz"), "label"))
    measure("Banking77", banking, hamming_loss=0.006, one_error=0.27)
