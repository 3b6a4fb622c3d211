"""What to play: the likeliest action, unless it is doubtful and another is too little known."""

import math

from onebit.classifier.auto.beliefs import quick_softmax
from onebit.classifier.auto.model import LOCAL_DOUBT, NOES, UPDATES, YESES, AutoModel
from onebit.engine.arrays import Doubles, Singles
from onebit.engine.choice import FORBIDDEN, count_allowed
from onebit.engine.compiler import routine

# Added to the scores.
HOPE_IN_PLACE, HOPE_IN_ACTION = 0.8, 0.3
# Added to the probabilities, times the chance that the favourite is wrong.
TRIAL_OF_PLACE, TRIAL_OF_ACTION = 0.35, 0.1
WORTH_OF_NO = 0.4
AGE_POWER = 0.25
"""As updates gather, an action that has had few of them is worth another try."""
TEMPERATURE = 0.002


@routine
def explore(model: AutoModel, round: int, scores: Singles, probabilities: Doubles) -> None:
    evidence, index, neglect, allowed = (
        model.evidence,
        model.scores[0],
        model.scores[1],
        count_allowed(scores),
    )
    age = (model.counts[UPDATES] / allowed + 1.0) ** AGE_POWER
    for k in range(len(scores)):
        neglect[k] = age / math.sqrt(1.0 + model.tallies[YESES, k] + WORTH_OF_NO * model.tallies[NOES, k])
        index[k] = scores[k] + (HOPE_IN_PLACE * evidence[LOCAL_DOUBT, k] + HOPE_IN_ACTION * neglect[k])
    quick_softmax(index, probabilities)
    doubt = 1.0
    for k in range(len(scores)):
        doubt = min(doubt, 1.0 - probabilities[k])
    for k in range(len(scores)):
        trial = TRIAL_OF_PLACE * evidence[LOCAL_DOUBT, k] + TRIAL_OF_ACTION * neglect[k]
        index[k] = FORBIDDEN if scores[k] == FORBIDDEN else (probabilities[k] + doubt * trial) / TEMPERATURE
    quick_softmax(index, probabilities)
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            probabilities[k] += model.epsilon * (1.0 / allowed - probabilities[k])
