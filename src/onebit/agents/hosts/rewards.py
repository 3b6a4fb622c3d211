"""What a hosted agent learns from: feedback, timeouts and examples."""

from typing import Any, NamedTuple

from onebit.agents.actions import Name
from onebit.agents.hosts.cost import Veto
from onebit.agents.hosts.decisions import HostedDecisions, Made, Offered
from onebit.engine.arrays import Singles
from onebit.errors import InputError
from onebit.logs.history import Answer


class Past(NamedTuple):
    """A decision that only the host's store holds."""

    context: Any
    offered: Offered
    excluded: list[Name]
    """The actions before it in its ranking."""
    made: Made
    item: Singles | None
    """The row that its action had, if that has been updated since."""
    charged: float | None


class Feedback(NamedTuple):
    reward: Any
    cost: float | None
    timeout: bool


class HostedRewards(HostedDecisions):
    def check_reward(self, reward: Any) -> None:
        self._agent._checked_reward(reward)

    def checked_cost(self, cost: object) -> float:
        return float(self._agent._checked_cost(cost))

    def refusal(self, reward: Any) -> str | None:
        """Why an experiment would refuse this reward, if that must mark its decision."""
        return self._agent._refusal(reward) if self.has("result") else None

    def is_refused(self, id: str) -> bool:
        return self.has("result") and id in self._agent._refused

    def mark_refused(self, id: str, reason: str | None) -> None:
        self._agent._mark_refused(id, reason)

    def tags_of(self, id: str) -> int | None:
        """How many a tagger's decision in memory proposed."""
        return self._agent._tags(self._pending.find(id))  # type: ignore[no-any-return]

    def learn(self, id: str, feedback: Feedback) -> float | None:
        """Gives the reward as one number, if there is one."""
        agent, choice, timeout = self._agent, self._pending.find(id), feedback.timeout
        checked = agent._checked_reward(feedback.reward)
        implied = {} if timeout else agent._implied(id, checked)
        agent._settle(id, checked, "timeout" if timeout else None, feedback.cost)
        agent._counts.timeouts += timeout
        agent._counts.feedback += not timeout
        for each in id, *implied:
            self._release(each)
        return agent._score(choice, checked)  # type: ignore[no-any-return]

    def check_answer(self, id: str, answer: Any) -> None:
        """Refuse one that is no action, and has not lately been one."""
        self._agent._check_spilled(id, None, self._agent._checked_reward(Answer(answer)))

    def learn_spilled(self, past: Past, feedback: Feedback) -> float | None:
        """As `learn`, for a decision that was spilled. Removed actions learn nothing."""
        agent, offered, (id, action, probability, _) = self._agent, past.offered, past.made
        checked = agent._checked_reward(feedback.reward)
        if not feedback.timeout:
            agent._check_spilled(id, action, checked)
        excluded = past.excluded if agent._excludes_earlier_places(checked) else []
        if isinstance(offered, dict):
            offered = {name: each for name, each in offered.items() if name not in excluded}
        else:
            if offered is not None or excluded:
                names = self.actions if offered is None else offered
                offered = [name for name in names if name in self.actions and name not in excluded]
            if offered == [] or (part := agent._offered_part(action, probability, checked)) is None:
                return None
            action, probability, checked = part
        try:
            with self._spending_nothing():
                self.record(past.context, offered, [Made(id, action, probability)], None)
        except InputError:  # Another model made it, from a context that this one cannot read.
            return None
        agent._mark_spilled(id, past.charged)
        if past.item is not None:
            choice = self._pending.find(id)
            self._pending.grow(past.item.nbytes - choice.item.nbytes)
            choice.item = past.item
        return self.learn(id, feedback._replace(reward=checked))

    def settles_ranking(self, id: str, reward: Any) -> bool:
        """Whether this feedback settles other places. A decision that has left memory may have some."""
        if not self.takes_answers or self._agent._checked_reward(reward) is False:
            return False
        return id not in self.pending or bool(self._pending.find(id).ranking)

    def implied(self, id: str, reward: Any) -> dict[str, bool]:
        """The rewards of the decisions in memory that `learn` would settle with this one."""
        return dict(self._agent._implied(id, self._agent._checked_reward(reward)))

    def close_implied(self, id: str) -> None:
        """End a decision that another of its ranking has settled, if `learn` has left it in memory."""
        if id in self.pending:
            self._agent._close_implied(id)
            self._release(id)

    def action_of(self, id: str) -> Name | None:
        """Of a ranked decision in memory. None if that action has been removed."""
        choice, actions = self._pending.find(id), self._agent._actions
        return actions.names[choice.action] if actions.still_holds(choice.action, choice.number) else None

    def timed_out_elsewhere(self, id: str) -> bool:
        """Whether the model file came with this id as one that may yet get late feedback."""
        return id in self._pending.timed_out

    def count_late(self, id: str, reward: Any, cost: float | None) -> None:
        """Feedback after a timeout is checked and counted, but not learned."""
        self.check_reward(reward)
        self._agent._take_cost(id, cost)
        self._pending.timed_out.pop(id, None)
        self._agent._counts.late += 1

    def same_reward(self, accepted: Any, other: Any) -> bool:
        agent = self._agent
        try:
            return bool(agent._same_reward(agent._checked_reward(accepted), agent._checked_reward(other)))
        except InputError:
            return False

    def reward_for(self, action: Any, answer: Any) -> Any:
        """What an action earns, given the answer that `teach` takes."""
        return self._agent._reward_for(action, answer)

    def teach(self, context: Any, answer: Any, veto: Veto | None) -> None:
        self._vetoed(veto, self._agent.teach, context, answer)
