"""What a host may ask an agent without changing what it has learned."""

import math
from typing import Any

import numpy as np

from onebit.agents.hosts.base import HostedBase
from onebit.agents.hosts.cost import Veto, cost_to_explain
from onebit.agents.hosts.decisions import Offered, offer_arguments
from onebit.errors import InputError
from onebit.logs.writer import Record


class HostedQuestions(HostedBase):
    def predict(self, context: Any, offered: Offered, veto: Veto) -> Any:
        return self._asked(veto, self._agent.predict, context, **offer_arguments(offered))

    def need_estimates(self) -> None:
        self._agent._need_estimates("estimate")

    def estimate(self, context: Any, offered: Offered, veto: Veto) -> list[Record]:
        estimates = self._asked(veto, self._agent.estimate, context, **offer_arguments(offered))
        return [{"action": action, "estimate": estimate} for action, estimate in estimates.items()]

    def explain(
        self, top: int, veto_work: Veto, context: Any, candidates: Offered, veto: Veto
    ) -> list[Record]:
        """JSON has no infinity, which some policies score an untried action with."""
        veto_work(cost_to_explain(self._agent, context, top, len(candidates or ())))
        offer = {} if candidates is None else {"candidates": candidates}
        with np.errstate(invalid="ignore"):
            found = self._asked(veto, self._agent.explain, context, top=top, **offer)
        return [
            {
                "action": action,
                "score": score if math.isfinite(score) else None,
                "reasons": [each._asdict() for each in found.reasons[action] if math.isfinite(each.push)],
            }
            for action, score in found.scores.items()
        ]

    def result(self) -> Record:
        return dict(self._agent.result().to_json())

    def takes_context(self, context: Any) -> bool:
        """To tell which argument a refusal was about."""
        try:
            self._agent._check_context(context)
        except InputError:
            return False
        return True
