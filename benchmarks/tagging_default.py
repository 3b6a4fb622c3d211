"""A Tagger's `auto`, untuned: its greedy sets over one shuffled pass, as the mean of 10 seeds."""

from support import data
from support.measure import at_most

import onebit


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
