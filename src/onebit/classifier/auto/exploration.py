"""Exploration: play the likeliest action, unless it is uncertain and another is little tried."""

import math

from onebit.classifier.auto.model import DESCRIPTION, LOCAL_UNCERTAINTY, NOES, UPDATES, YESES, AutoModel
from onebit.classifier.auto.posteriors import quick_softmax
from onebit.engine.arrays import Doubles, Singles
from onebit.engine.choice import FORBIDDEN, count_allowed
from onebit.engine.compiler import routine

# Added to the scores.
LOCAL_BONUS, COUNT_BONUS = 0.9, 0.25
NEWCOMER_BONUS, USUAL_RARITY = 2.0, 1.2
"""An action that is little tried for the model's age is favoured on the rows that match its description."""
# Added to the probabilities, times the chance that the favourite is wrong.
LOCAL_EXPLORATION, COUNT_EXPLORATION = 0.52, 0.1
WEIGHT_OF_NO = 0.35
AGE_POWER = 0.28
"""As updates gather, an action that has had few of them is worth another try."""
TEMPERATURE = 0.002


@routine
def explore(model: AutoModel, round: int, scores: Singles, probabilities: Doubles) -> None:
    evidence, allowed = model.evidence, count_allowed(scores)
    index, rarity = model.scores[0], model.scores[1]
    quick_softmax(scores, model.estimates)
    age = (model.counts[UPDATES] / allowed + 1.0) ** AGE_POWER
    for k in range(len(scores)):
        rarity[k] = age / math.sqrt(1.0 + model.tallies[YESES, k] + WEIGHT_OF_NO * model.tallies[NOES, k])
        index[k] = scores[k] + (LOCAL_BONUS * evidence[LOCAL_UNCERTAINTY, k] + COUNT_BONUS * rarity[k])
        match = model.gains[DESCRIPTION] * evidence[DESCRIPTION, k]
        index[k] += NEWCOMER_BONUS * max(rarity[k] - USUAL_RARITY, 0.0) * match
    quick_softmax(index, probabilities)
    risk = 1.0
    for k in range(len(scores)):
        risk = min(risk, 1.0 - probabilities[k])
    for k in range(len(scores)):
        trial = LOCAL_EXPLORATION * evidence[LOCAL_UNCERTAINTY, k] + COUNT_EXPLORATION * rarity[k]
        index[k] = FORBIDDEN if scores[k] == FORBIDDEN else (probabilities[k] + risk * trial) / TEMPERATURE
    quick_softmax(index, probabilities)
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            probabilities[k] += model.epsilon * (1.0 / allowed - probabilities[k])
