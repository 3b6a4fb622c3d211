"""Which of a log's rows a model may be judged on: those that it has not learned from."""

import numpy as np

from onebit.agents.agent import Agent
from onebit.engine.arrays import Flags
from onebit.evaluation.betting import least_mean
from onebit.evaluation.weights import Weights
from onebit.logs.fingerprints import Fingerprints, of_log
from onebit.logs.log import Log
from onebit.logs.marks import Marks
from onebit.text import counted

_SURE = 0.999


def unlearned(agent: Agent, log: Log) -> tuple[Log, list[str]]:
    """The rows, and notes on the others. No reward has a say."""
    with agent._lock:
        lineage, rounds, marks = agent._lineage, agent._learner.rounds, Marks.unpacked(agent._marks)
    kept, notes = np.ones(len(log), np.bool_), []
    if lineage and log.makers:
        kept &= (log.makers.agents != lineage) | (log.makers.numbers > rounds)
    rows = of_log(log) if len(marks.runs) else None
    if rows:
        kept &= ~marks.in_order(rows)
    if not kept.all():
        notes.append(f"Left out {counted(int((~kept).sum()), 'rows')} that the model has learned from.")
    if rows and (suspect := _out_of_order(marks, rows, kept)).any():
        kept &= ~suspect
        notes.append(
            "The model has learned from rows of this log in another order, so it is not judged on "
            f"{counted(int(suspect.sum()), 'rows')} whose contexts it may have seen."
        )
    if notes and log.rewarded[kept].any():
        notes.append(f"Its value, and its gain over the logger, are for the other {int(kept.sum()):,}.")
    return log.where(kept), notes


def _out_of_order(marks: Marks, rows: Fingerprints, among: Flags) -> Flags:
    """Equal rows prove nothing. But if the marks foretell the logger's draws, these are not fresh ones.

    For a fresh draw, any guess at its action, over its probability, has a mean of at most 1. Rows then go
    by their context alone, since choosing them by action would falsify the probabilities.
    """
    shares, overall, new = marks.recall(rows)
    tested = among & ~np.isnan(shares) & ~np.isnan(rows.probabilities)
    if tested.any():
        probabilities = np.maximum(rows.probabilities[tested], 1e-100)
        # Probabilities that are rounded down or wrong would favour a guess that ignores the context too.
        blind = max(float(np.mean(overall[tested] / probabilities)), 1.0)
        if least_mean(Weights.exact(shares[tested] / probabilities), _SURE) > blind:
            return among & ~new
    return np.zeros_like(among)
