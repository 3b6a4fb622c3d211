"""Labelled data: files, frames and named sets, all read into one `Dataset`."""

from onebit.datasets.dataset import Dataset
from onebit.datasets.reading import read
from onebit.datasets.reading import read_table as read_table

__all__ = ["Dataset", "read"]
