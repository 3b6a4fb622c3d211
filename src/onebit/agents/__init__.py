"""Names in, names out: the agents, their decisions and their model files."""

from onebit.agents.agent import load
from onebit.agents.classifier import Classifier
from onebit.agents.decisions import Decision
from onebit.agents.explanations import Explanation
from onebit.agents.recommender import Recommender
from onebit.agents.tagger import Tagger

__all__ = ["Classifier", "Decision", "Explanation", "Recommender", "Tagger", "load"]
