"""The held-out rows of a log: those that a model has not learned from, and so may be evaluated on."""

import numpy as np

from onebit.agents.agent import Agent
from onebit.agents.offline.bulk import learned_rows
from onebit.engine.arrays import Flags
from onebit.evaluation.betting import TEST_CONFIDENCE, least_mean
from onebit.evaluation.weights import Weights
from onebit.logs.fingerprints import of_log
from onebit.logs.hashing import Fingerprints
from onebit.logs.log import Log
from onebit.logs.marks import Marks
from onebit.text import counted


def unlearned(agent: Agent, log: Log) -> tuple[Log, list[str]]:
    """The held-out rows, and notes on the others. Rewards play no part in the choice."""
    own, marks = learned_rows(agent, log)
    kept, notes = ~own, []
    rows = of_log(log) if len(marks.runs) or len(marks.pairs) else None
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
    if rows and (suspect := kept & marks.maybe_taught(rows.contexts)).any():
        kept &= ~suspect
        notes.append(
            "The model was taught the answers to rows of this log, so it is not judged on "
            f"{counted(int(suspect.sum()), 'rows')} whose contexts it may have seen."
        )
    if notes and log.rewarded[kept].any():
        notes.append(f"Its value, and its gain over the logger, are for the other {int(kept.sum()):,}.")
    return log.where(kept), notes


def _out_of_order(marks: Marks, rows: Fingerprints, among: Flags) -> Flags:
    """Rows that may have been learned in another order.

    Equal rows prove nothing, but the model's record can predict the logger's draws only if it has them.
    For a fresh draw, any guess at its action, over its probability, has a mean of at most 1. Rows then go
    by their context alone, since choosing them by action would falsify the probabilities.
    """
    shares, overall, new = marks.recall(rows)
    tested = among & ~np.isnan(shares) & ~np.isnan(rows.probabilities)
    if tested.any():
        probabilities = np.maximum(rows.probabilities[tested], 1e-100)
        # Probabilities that are rounded down or wrong would favour a guess that ignores the context too.
        baseline = max(float(np.mean(overall[tested] / probabilities)), 1.0)
        if least_mean(Weights.exact(shares[tested] / probabilities), TEST_CONFIDENCE) > baseline:
            return among & ~new
    return np.zeros_like(among)
