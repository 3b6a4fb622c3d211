"""The part of a Recommender that follows a decision to its end: its reward, its cost, or its silence."""

from typing import Any

from onebit.agents.actions import Name
from onebit.encoding.encoder import Encoder
from onebit.errors import InputError
from onebit.recommender.batches import LARGEST, Batch
from onebit.recommender.budget import Budget, checked_cost
from onebit.recommender.catalogue import CatalogueAgent
from onebit.recommender.late_noes import AT_A_DECISION, LateNoes
from onebit.recommender.learner import Pick, RecommenderLearner
from onebit.recommender.rewards import checked_reward


class FeedbackAgent(CatalogueAgent):
    _budget: Budget | None
    _late: LateNoes
    _batch: Batch

    def _before_deciding(self, id: str | None) -> None:
        super()._before_deciding(id)
        self._catch_up()

    def _hold(self, id: str, choice: Pick) -> None:
        if not self._actions.live[choice.action]:
            self._actions.remember(choice.action)
        if self._budget and self._spends:
            choice.cost = self._budget.spend(self._actions.names[choice.action], choice.estimate or 0.0)
        if self._learner.anticipates_noes:
            self._late.waiting[choice.number] = choice
        super()._hold(id, choice)
        if self._late.is_behind:
            self._anticipate_noes(AT_A_DECISION)

    def _checked_reward(self, feedback: Any) -> float:
        return checked_reward(feedback, bool(self._options["amounts"]))

    def _checked_cost(self, cost: object) -> float:
        if self._budget is None:
            raise InputError("A cost needs a Recommender that has costs and max_mean_cost.")
        return checked_cost(cost, "cost")

    def _settle(self, id: str, reward: Any, mark: str | None, cost: float | None = None) -> None:
        pick = self._pending.find(id)
        super()._settle(id, reward, mark, cost)
        charged = self._final_charge(pick)
        if self._budget and (mark or cost is not None):
            is_kept = self._actions.keeps(pick.action, pick.number)
            self._budget.await_cost(id, self._actions.names[pick.action] if is_kept else None, charged)
            self._take_cost(id, cost)

    def _take_cost(self, id: str, cost: float | None) -> None:
        if self._budget and cost is not None and (name := self._budget.report(id, cost)) is not None:
            self._recharge(self._budget, name)

    def _recharge(self, budget: Budget, name: Name) -> None:
        slots = self._actions
        slot = slots.slots.get(name, slots.remembered.get(name))
        own = {
            pick.number: pick.cost
            for pick in self._pending.choices.values()
            if pick.action == slot and pick.cost >= 0.0 and slots.keeps(pick.action, pick.number)
        }
        budget.recharge(name, own)

    def _final_charge(self, pick: Pick) -> float:
        """Of a pick that stops waiting."""
        return self._budget.recharged.pop(pick.number, pick.cost) if self._budget else pick.cost

    def _take_reward(self, choice: Pick, reward: float, mark: str | None) -> None:
        late = self._late
        if choice.number not in late.waiting:
            if reward != 0.0 or not self._spilled_noes_stand():
                self._update(choice, reward)
        elif not mark:
            noes = late.hear(choice, reward != 0.0, self._learner.rounds)
            if reward != 0.0 or not late.holds_no(choice):
                self._update(choice, reward)
            for pick in noes:
                self._learn_pick(pick, 0.0)
            if late.waiting or self._counts.dropped:
                self._anticipate_noes(late.pace)
        elif late.is_in_gap(choice):  # It timed out because feedback was down.
            late.close(choice)
        else:
            self._update(choice, reward)

    def _anticipate_noes(self, most: int) -> None:
        silence_is_no = None if self._default_reward is None else self._default_reward == 0.0
        for pick, is_no in self._late.due(silence_is_no, most):
            self._learn_pick(pick, 0.0 if is_no else None)

    def _update(self, choice: Pick, reward: float) -> None:
        if self._late.close(choice):
            if reward == 0.0:
                return
            self._learn_pick(choice, None)
        self._learn_pick(choice, reward)

    def _withdraw(self, choice: Pick) -> None:
        if self._late.close(choice):
            self._learn_pick(choice, None)
        if self._budget and choice.cost >= 0.0:
            self._budget.refund(self._final_charge(choice))

    def _drop(self, choice: Pick) -> bool:
        self._final_charge(choice)
        is_no = self._late.is_one_sided and not self._late.is_in_gap(choice)
        if not (was_counted := self._late.close(choice)) and is_no:
            self._learn_pick(choice, 0.0)
        return was_counted or is_no

    def _spill(self, id: str) -> None:
        """It was played, so its cost stands. So does a provisional no, if no real one is to come."""
        pick = self._pending.find(id)
        if self._budget:  # The host knows only what it was first charged.
            self._budget.balance += self._final_charge(pick) - pick.cost
        pick.cost = -1.0
        if self._spilled_noes_stand():
            self._late.close(pick)
        self.cancel(id)

    def _spilled_noes_stand(self) -> bool:
        return self._late.is_one_sided and self._default_reward is None

    def _mark_spilled(self, id: str, charged: float | None) -> None:
        pick = self._pending.find(id)
        pick.cost = -1.0 if charged is None else charged
        self._late.close(pick)

    def _charged(self, choice: Pick) -> float | None:
        return None if choice.cost < 0.0 else choice.cost

    def _refund(self, charged: float) -> None:
        if self._budget:
            self._budget.refund(charged)

    def _mean_cost(self) -> float | None:
        return self._budget.mean_cost() if self._budget else None

    def _budget_with(self, setting: str, limit: float | None) -> Any:
        if setting != "max_mean_cost" or not self._budget:
            return super()._budget_with(setting, limit)
        (budget := self._budget.restarted(limit)).check_possible(self._actions.slots)
        return budget

    def _learn_pick(self, pick: Pick, reward: float | None) -> None:
        """With None, withdraw a no."""
        if not (self._learner.anticipates_noes and self._batch.holds(pick, reward)):
            self._learn_now(pick, reward)
        elif self._batch.size >= LARGEST:
            self._catch_up()

    def _catch_up(self) -> None:
        for update in self._batch.end():
            self._learn_now(*update)

    def _learn_now(self, pick: Pick, reward: float | None) -> None:
        """An item whose record is gone is learned as a new one, in a blank slot."""
        slots, learner = self._actions, self._learner
        if slots.keeps(pick.action, pick.number):
            learner.learn(pick, reward, slots.live)
        elif len(pick.item) and reward is not None:
            self._make_room(1, self._items.width)
            learner.learn(pick.in_slot(slots.blank[0]), reward, slots.live)
            learner.reset_actions(slots.blank[:1])
        else:
            return
        self._items.settle()
        if self._encoder.unlearned:
            self._learned(pick)

    def _adopt(self, learner: RecommenderLearner, encoder: Encoder) -> None:
        super()._adopt(learner, encoder)
        self._items.settle()
