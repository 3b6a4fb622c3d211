"""The parameters and arrays that these policies share."""

from typing import Any

import numpy as np

from onebit.engine.parameters import Number
from onebit.engine.state import ACTIONS, FEATURES, ITEM_FEATURES, Array, Layout
from onebit.recommender.policies.ellipsoids.projection import WORK_VECTORS
from onebit.recommender.policy import RecommenderPolicy

RIDGE = Number(1e-9, 1e9, "[]")
FACTOR = Number(0, 1e9, "[]")
"""Both are bounded so that every index stays finite."""


class EllipsoidPolicy(RecommenderPolicy):
    """A policy whose model is an `EllipsoidModel`. Its `constants` must include `rule`."""

    def advice_when_too_large(self) -> str:
        return "It keeps a matrix with a row for each feature: use fewer features, or the policy auto."

    def check_model(self, model: Any) -> None:
        if (model.log_dets < 0).any() or (model.counts < 0).any():
            raise ValueError("a count or a determinant is negative")

    def steps(self, actions: int, features: int, picks: int) -> float:
        width = self.conditions.item_features
        side, items = (features + 1) * max(width, 1), actions * width**2
        total = items + picks * (side**2 + items) / 4  # Work on matrices is vectorised.
        if self.conditions.keep < 1:  # Forgetting inverts each matrix.
            total += side**3 * (1 if width else actions)
        return total

    def layout(self) -> Layout:
        each, item = (1, ITEM_FEATURES) if self.conditions.item_features else (ACTIONS, 1)
        d = (FEATURES, item)
        return {
            **super().layout(),
            "weights": Array((each, *d), np.float64),
            "inverses": Array((each, *d, *d), np.float64),
            "log_dets": Array((each,), np.float64),
            "counts": Array((each,), np.float64),
            "plan": Array((item if self.conditions.on_ball else ACTIONS,), np.float64),
            "gammas": Array((each,), np.float64, scratch=True),
            "item_matrix": Array((item, item), np.float64, scratch=True),
            "item_vector": Array((item,), np.float64, scratch=True),
            "basis": Array((*d, *d), np.float64, scratch=True),
            "work": Array((WORK_VECTORS, *d), np.float64, scratch=True),
        }
