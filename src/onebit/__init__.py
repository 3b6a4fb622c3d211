"""Learn to decide from yes/no feedback."""

from importlib import import_module
from typing import TYPE_CHECKING

from onebit.errors import Error, InputError, ModelFileError, Unavailable, UnknownDecision

if TYPE_CHECKING:
    from onebit import datasets, envs, pareto, policies
    from onebit.agents.agent import load
    from onebit.agents.decisions import Decision
    from onebit.agents.explanations import Explanation
    from onebit.classifier.agent import Classifier
    from onebit.client.agent import RemoteAgent, connect
    from onebit.datasets import Dataset, read
    from onebit.evaluation.evaluation import Evaluation, evaluate
    from onebit.experiment.agent import Experiment
    from onebit.experiment.objectives import Objective
    from onebit.experiment.result import ExperimentResult
    from onebit.recommender.agent import Recommender
    from onebit.simulation import Comparison, Result, Sweep, compare, simulate, sweep
    from onebit.tagger.agent import Tagger

__all__ = [
    "Classifier",
    "Comparison",
    "Dataset",
    "Decision",
    "Error",
    "Evaluation",
    "Experiment",
    "ExperimentResult",
    "Explanation",
    "InputError",
    "ModelFileError",
    "Objective",
    "Recommender",
    "RemoteAgent",
    "Result",
    "Sweep",
    "Tagger",
    "Unavailable",
    "UnknownDecision",
    "compare",
    "connect",
    "datasets",
    "envs",
    "evaluate",
    "load",
    "pareto",
    "policies",
    "read",
    "simulate",
    "sweep",
]

# Loaded on first use, so that `onebit --help` does not wait for Numba and Polars.
_EXPORTS = {
    "classifier.agent": ("Classifier",),
    "tagger.agent": ("Tagger",),
    "recommender.agent": ("Recommender",),
    "experiment.agent": ("Experiment",),
    "experiment.result": ("ExperimentResult",),
    "experiment.objectives": ("Objective",),
    "agents.decisions": ("Decision",),
    "agents.explanations": ("Explanation",),
    "agents.agent": ("load",),
    "client.agent": ("RemoteAgent", "connect"),
    "datasets": ("Dataset", "read"),
    "evaluation.evaluation": ("Evaluation", "evaluate"),
    "simulation": ("Comparison", "Result", "Sweep", "compare", "simulate", "sweep"),
}


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"onebit.{module}"), name)
            return value
    if name == "__version__":
        return import_module("importlib.metadata").version("onebit")
    if name in __all__:
        return import_module(f"onebit.{name}")
    raise AttributeError(f"module 'onebit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
