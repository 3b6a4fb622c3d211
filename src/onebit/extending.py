"""What a policy written outside the package builds on. docs/guides/custom-policy.md shows how."""

from onebit import policies as _policies  # noqa: F401  The built-in names are taken first.
from onebit.classifier import rounds as classifier
from onebit.classifier.rounds import ClassifierPolicy
from onebit.engine import choice, random, rows
from onebit.engine.arrays import Doubles, Flags, Indices, Longs, Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.parameters import Number, OneOf, parameter
from onebit.engine.parts import Parts
from onebit.engine.rounds import Storage
from onebit.engine.state import ACTIONS, ENTRIES, FEATURES, ITEM_FEATURES, POINTS, Array
from onebit.experiment import rounds as experiment
from onebit.experiment.rounds import ExperimentPolicy
from onebit.recommender import rounds as recommender
from onebit.recommender.policy import RecommenderPolicy
from onebit.tagger import rounds as tagger
from onebit.tagger.rounds import TaggerPolicy

__all__ = [
    "ACTIONS",
    "ENTRIES",
    "FEATURES",
    "ITEM_FEATURES",
    "POINTS",
    "Array",
    "ClassifierPolicy",
    "Doubles",
    "ExperimentPolicy",
    "Flags",
    "Indices",
    "Longs",
    "Number",
    "OneOf",
    "Parts",
    "RecommenderPolicy",
    "Singles",
    "Storage",
    "TaggerPolicy",
    "choice",
    "classifier",
    "experiment",
    "kernel",
    "parameter",
    "random",
    "recommender",
    "routine",
    "rows",
    "tagger",
]
