"""The algorithms. Give an agent one of these objects, or its spec: `"bpa:epsilon=0.1,C=0.01"`."""

# Each job's `auto` is named by its spec only.
from onebit.classifier.auto import policy as _auto_classifier  # noqa: F401
from onebit.classifier.policies.all_vs_all import AllVsAll
from onebit.classifier.policies.banditron import Banditron
from onebit.classifier.policies.bpa import BPA
from onebit.classifier.policies.confidit import Confidit
from onebit.classifier.policies.kernel.banditron import KernelBanditron
from onebit.classifier.policies.kernel.kbpa import KBPA
from onebit.classifier.policies.kernel.ksgd import KSGD
from onebit.classifier.policies.one_vs_all import OneVsAll
from onebit.classifier.policies.pa import PA
from onebit.classifier.policies.pab import PAB
from onebit.classifier.policies.perceptron import Perceptron
from onebit.classifier.policies.policy_gradient import PolicyGradient
from onebit.classifier.policies.second_order_perceptron import SecondOrderPerceptron
from onebit.engine.policy import Policy
from onebit.experiment.auto import policy as _auto_experiment  # noqa: F401
from onebit.experiment.policies.annealing_scalarized import AnnealingScalarized
from onebit.experiment.policies.epsilon_pareto import EpsilonPareto
from onebit.experiment.policies.pareto_ucb1 import ParetoUCB1
from onebit.experiment.policies.scalarized_ucb1 import ScalarizedUCB1
from onebit.experiment.policies.spac import SPAC
from onebit.experiment.policies.successive_rejects import SuccessiveRejects
from onebit.experiment.policies.ucb_e import UCBE
from onebit.experiment.policies.uniform import Uniform
from onebit.recommender.auto import policy as _auto_recommender  # noqa: F401
from onebit.recommender.policies.arms.epsilon_greedy import EpsilonGreedy
from onebit.recommender.policies.arms.exp3 import Exp3
from onebit.recommender.policies.arms.gittins import Gittins
from onebit.recommender.policies.arms.improved_ucb import ImprovedUCB
from onebit.recommender.policies.arms.optimistic_thompson import OptimisticThompson
from onebit.recommender.policies.arms.softmax import Softmax
from onebit.recommender.policies.arms.thompson import Thompson
from onebit.recommender.policies.arms.ucb1 import UCB1
from onebit.recommender.policies.arms.vdbe import VDBE
from onebit.recommender.policies.ellipsoids.confidence_ball import ConfidenceBall
from onebit.recommender.policies.ellipsoids.linucb import LinUCB
from onebit.recommender.policies.ellipsoids.oful import OFUL
from onebit.recommender.policies.ellipsoids.ol2m import OL2M
from onebit.tagger.auto import policy as _auto_tagger  # noqa: F401
from onebit.tagger.policies.binary_relevance import BinaryRelevance
from onebit.tagger.policies.bpas import BPAs
from onebit.tagger.policies.calibrated_ranking import CalibratedRanking
from onebit.tagger.policies.multilabel_pa import MultilabelPA
from onebit.tagger.policies.second_order import SecondOrderMultilabel

__all__ = [
    "BPA",
    "KBPA",
    "KSGD",
    "OFUL",
    "OL2M",
    "PA",
    "PAB",
    "SPAC",
    "UCB1",
    "UCBE",
    "VDBE",
    "AllVsAll",
    "AnnealingScalarized",
    "BPAs",
    "Banditron",
    "BinaryRelevance",
    "CalibratedRanking",
    "ConfidenceBall",
    "Confidit",
    "EpsilonGreedy",
    "EpsilonPareto",
    "Exp3",
    "Gittins",
    "ImprovedUCB",
    "KernelBanditron",
    "LinUCB",
    "MultilabelPA",
    "OneVsAll",
    "OptimisticThompson",
    "ParetoUCB1",
    "Perceptron",
    "Policy",
    "PolicyGradient",
    "ScalarizedUCB1",
    "SecondOrderMultilabel",
    "SecondOrderPerceptron",
    "Softmax",
    "SuccessiveRejects",
    "Thompson",
    "Uniform",
]
