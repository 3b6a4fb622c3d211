"""The agent for when exactly one action is right."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any, cast

import numpy as np

from onebit.agents.actions import Name, check_name, listed
from onebit.agents.agent import LogPath
from onebit.agents.decisions import Decision
from onebit.agents.labelling import DescribedActions, LabellingAgent
from onebit.agents.rankings import Given, RankingAgent
from onebit.agents.saving.model_file import Snapshot
from onebit.agents.waiting.pending import Clock
from onebit.agents.waiting.silence import SAYS_NOTHING, Silence
from onebit.agents.waiting.unanswered import Unanswered
from onebit.classifier.answers import AnswerableActions
from onebit.classifier.handover import ErrorBudget, lot
from onebit.classifier.learner import HANDED_OVER, ActionChoice, ClassifierLearner
from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.engine.policy import Policy
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, quote
from onebit.logs.hashing import of_contexts
from onebit.logs.history import Answer
from onebit.logs.marks import Marks
from onebit.logs.writer import Record

_MOST_UNMARKED_BYTES = 2**13


class Classifier(
    LabellingAgent[ClassifierLearner, ActionChoice], RankingAgent[ClassifierLearner, ActionChoice]
):
    """Learns which action is right for a context, hearing only whether its own choice was.

    >>> router = Classifier({"billing": "charges and refunds", "bugs": ["it crashes", "an error"]}, seed=0)
    >>> decision = router.choose("I was charged twice")
    >>> decision.action
    'billing'
    >>> router.learn(decision.id, True)

    Args:
        actions: The names, strings or integers; or a mapping from each name to its description, which is
            a text, a list of example texts or None. Names and descriptions are where it starts from.
        policy: An object from `onebit.policies`, or its spec.
        seed: Makes the run repeatable.
        max_pending: How many decisions may wait for feedback. Past that, the oldest is dropped.
        scale: Whether to scale the features, from past rows only. If not, the policy gets them as they
            are, with no constant term.
        embedder: A sentence-embedding model for the contexts' text: a Hugging Face name or a folder.
        max_error: `choose` gives the action None where needed to keep the error of the others at this rate.
        wait_seconds: How long a decision waits for feedback before it times out.
        default_reward: What a timeout usually means. `auto` learns how far to believe it.
        log: A file to append all that the agent decides and learns to, for `evaluate` and `learn_from`.
    """

    kind = "classifier"
    _Learner = ClassifierLearner
    _Choice = ActionChoice
    _Actions = AnswerableActions
    _actions: AnswerableActions
    _takes_answers = True
    _unmarked = b""
    """The hashes of the latest taught contexts, which go into `_marks` together."""

    def __init__(
        self,
        actions: DescribedActions,
        *,
        policy: Policy | str = "auto",
        seed: int | None = None,
        max_pending: int = 100_000,
        scale: bool = True,
        embedder: LogPath | None = None,
        max_error: float | None = None,
        wait_seconds: float | None = None,
        default_reward: bool | float | None = None,
        log: LogPath | None = None,
    ) -> None:
        self._budget = None if max_error is None else ErrorBudget(max_error)
        super().__init__(actions, policy, seed, max_pending, scale, wait_seconds, default_reward, embedder)
        if self._budget:
            self._need_estimates("max_error")
        self._silence = Silence()
        self._unanswered = Unanswered(self._pending, self._silence)
        if log is not None:
            self._start_log(log)

    @property
    def max_error(self) -> float | None:
        return self._budget.max_error if self._budget else None

    def choose(
        self, context: Any = None, *, allowed: Iterable[Name] | None = None, id: str | None = None
    ) -> Decision[Any, float]:
        """Pick an action, from among `allowed` if given, exploring as the policy sees fit.

        With `max_error`, the action is None when it is not sure enough: a person should decide.
        """
        parsed, names = self._parse(context), None if allowed is None else listed(allowed, "allowed")
        with self._lock:
            self._before_deciding(id)
            mask = self._actions.live if names is None else self._actions.mask(names)
            choice = self._learner.choose(self._row(parsed), mask)
            if self._budget and self._goes_to_a_person(choice, self._budget):
                return self._issue(id, parsed, names, choice, None, choice.probability)
            action, estimate = self._actions.names[choice.action], choice.estimate
            return self._issue(
                id, parsed, names, choice, action, choice.probability, None if estimate < 0.0 else estimate
            )

    def learn(
        self,
        decision_or_id: Decision[Any, Any] | str,
        feedback: bool | float | None = None,
        *,
        answer: Name | None = None,
    ) -> None:
        """Say whether a decision was right, or give the right `answer`: once, at any time, in any order.

        A yes or an answer for one decision of a ranking settles the others.
        """
        if answer is not None and feedback is not None:
            raise InputError("Give feedback or answer, not both: the answer says whether it was right.")
        self._take_feedback(decision_or_id, feedback if answer is None else Answer(answer))

    def predict(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> Name:
        """The action that now looks best. It changes nothing and draws nothing."""
        return cast(Name, self._ask(context, allowed, Classifier._prediction))

    def teach(self, context: Any, answer: Name) -> None:
        """Give the right action for a context, when someone supplies it."""
        parsed = self._context_to_teach(context)
        with self._lock:
            slot = self._actions.slot(answer)
            self._teach(parsed, slot, self._actions.names[slot])
            self._unmarked += of_contexts([parsed]).tobytes()
            if len(self._unmarked) >= _MOST_UNMARKED_BYTES:
                self._all_marks()

    # Decisions.

    def _goes_to_a_person(self, choice: ActionChoice, budget: ErrorBudget) -> bool:
        """It also gives the choice the probability of what becomes of it."""
        least, checked = budget.least_estimate(), budget.checked_share(self._silence.share())
        if choice.estimate >= least and lot(choice.number) >= checked:
            choice.probability *= 1.0 - checked
            return False
        unsure = float(self._learner.probabilities[cast(Doubles, self._learner.estimates) < least].sum())
        choice.probability = min(unsure + checked * (1.0 - unsure), 1.0)
        self._hand_over(choice)
        return True

    def _share_kept(self, estimate: float) -> float:
        """Of the draws of an action with this estimate, those that do not go to a person."""
        if not (budget := self._budget):
            return 1.0
        return (estimate >= budget.least_estimate()) * (1.0 - budget.checked_share(self._silence.share()))

    def _hand_over(self, choice: ActionChoice) -> None:
        if self._budget and choice.estimate >= self._budget.least_estimate():
            choice.risk = 1.0 - float(cast(Doubles, self._learner.estimates).max())
        choice.action, choice.estimate = HANDED_OVER, -1.0

    def _recorded_slot(self, action: object, allowed: list[Name] | None) -> int:
        return HANDED_OVER if action is None else super()._recorded_slot(action, allowed)

    def _next_choice(
        self, row: PackedRawRow, left: Flags, earlier: list[ActionChoice], given: Given | None
    ) -> ActionChoice:
        learner = self._learner
        choice = learner.choose(row, left, observe=not earlier)
        if given:
            slot, chance = given
            own = (chance or 1.0) if slot == HANDED_OVER else learner.probabilities[slot]
            choice.probability = self._recorded_probability(chance, own, int(np.count_nonzero(left)))
            if slot == HANDED_OVER:
                self._hand_over(choice)
            else:
                choice.action = slot
                choice.estimate = -1.0 if learner.estimates is None else learner.estimates.item(slot)
                if self._own_chances is not None:
                    self._own_chances.append(float(own) * self._share_kept(choice.estimate))
        if earlier:  # The places before it may be the right ones, so it is learned as one of the whole offer.
            first = earlier[0]
            choice.indices, choice.values, choice.scores = first.indices, first.values, first.scores
            if learner.estimates is not None:
                choice.estimate *= max(1.0 - sum(each.estimate for each in earlier), 0.0)
        return choice

    def _ranked(self, choices: list[ActionChoice], decisions: list[Decision[Any, Any]], offer: Any) -> None:
        ids = [each.id for each in decisions]
        for choice, decision in zip(choices, decisions, strict=True):
            decision.action = None if choice.action == HANDED_OVER else decision.action
            decision.estimate = None if choice.estimate < 0.0 else choice.estimate
            if len(choices) > 1:
                choice.ranking, choice.ranked_ids = choices[0].number, ids

    def _hold(self, id: str, choice: ActionChoice) -> None:
        super()._hold(id, choice)
        if choice.estimate < 0.0:
            return
        if self._budget and not choice.ranking and choice.estimate >= self._budget.least_estimate():
            choice.risk = 1.0 - choice.estimate
            self._budget.add(self._budget.allowance - choice.risk)
        if self._default_reward is None:
            for silent in self._unanswered.examine(choice.ranking or choice.number):
                if (usually_right := self._silence.one_sided()) is None:
                    self._silence.count(silent.estimate)
                else:
                    self._learner.ensure_room()
                    self._take_silence(silent, usually_right)
            self._unanswered.watch(id, choice)

    def _withdraw(self, choice: ActionChoice) -> None:
        if self._budget and choice.risk >= 0.0 and choice.action != HANDED_OVER:
            self._budget.add(choice.risk - self._budget.allowance)

    # Feedback.

    def _checked_reward(self, feedback: Any) -> bool | Answer:
        if type(feedback) is bool:
            return feedback
        if type(feedback) is Answer:
            return Answer(check_name(feedback.action))
        if not (isinstance(feedback, np.bool_) or (isinstance(feedback, Real) and feedback in (0, 1))):
            raise InputError(
                f"A Classifier's feedback is True or False (or 1 or 0), not {quote(feedback)}. "
                "To name the right action, use answer=."
            )
        return bool(feedback)

    def _settle(self, id: str, reward: bool | Answer, mark: str | None, cost: float | None = None) -> None:
        choice, answer = self._pending.find(id), None
        if isinstance(reward, Answer):
            answer = self._actions.slot_of_answer(reward.action, choice.number)
            self._learner.ensure_room()
        elif choice.action == HANDED_OVER and not mark:
            raise _needs_answer(id)
        else:
            self._check_update(choice, reward)
        implied = {} if choice.ranked_ids is None or mark else self._implied(id, reward)
        if self._log:
            self._log.feedback(id, reward, mark, implied=implied)
        self._pending.remove(id)
        if answer is not None:
            self._take_answer(choice, answer, self._is_right(choice, reward))
        elif mark and choice.estimate >= 0.0:
            self._take_silence(choice, bool(reward))
        elif choice.action != HANDED_OVER:
            # An answer that has been removed says only whether this action was right.
            right = reward if type(reward) is bool else self._is_right(choice, reward)
            self._hear(choice, right)
            self._update(choice, right)
        for other in implied:
            self._close_implied(other)

    def _close_implied(self, id: str) -> None:
        if (settled := self._pending.find(id)).estimate >= 0.0 and not settled.examined:
            self._silence.count(settled.estimate)
        self._pending.remove(id)
        self._counts.feedback += 1

    def _implied(self, id: str, reward: bool | Answer) -> dict[str, bool]:
        """The rewards of the other waiting decisions of its ranking, if this feedback settles them."""
        choice, waiting = self._pending.find(id), self._pending.choices
        ids = choice.ranked_ids if reward is not False and choice.ranked_ids else []
        others = {each: waiting[each] for each in ids if each != id and each in waiting}
        return {
            each: isinstance(reward, Answer) and self._is_right(other, reward)
            for each, other in others.items()
            if other.ranking == choice.ranking
        }

    def _is_right(self, choice: ActionChoice, reward: bool | Answer) -> bool:
        return self._actions.was_played(reward.action, choice) if isinstance(reward, Answer) else reward

    def _hear(self, choice: ActionChoice, right: bool) -> None:
        if choice.estimate >= 0.0:
            self._unanswered.hear(choice, right, self._learner.rounds)
            self._correct_risk(choice, 1.0 - right)

    def _correct_risk(self, choice: ActionChoice, risk: float) -> None:
        if self._budget and choice.risk >= 0.0:
            self._budget.add(choice.risk - risk)
            choice.risk = risk

    def _take_answer(self, choice: ActionChoice, answer: int, right: bool) -> None:
        self._hear(choice, right)
        if self._budget and choice.action == HANDED_OVER:
            self._silence.note_delay(self._learner.rounds - choice.number)
            self._budget.take_answer(choice.risk, answer != int(choice.scores.argmax()))
        if choice.number <= self._actions.changed_after:
            choice = _without(choice, ~self._still_offered(choice))
        self._learner.take_answer(choice, answer)
        self._learned(choice)

    def _take_silence(self, choice: ActionChoice, usually_right: bool) -> None:
        support = self._silence.weigh(choice.estimate, usually_right)
        if support != SAYS_NOTHING:
            if_right, if_wrong = support * choice.estimate, (1.0 - support) * (1.0 - choice.estimate)
            self._correct_risk(choice, if_wrong / (if_right + if_wrong))
            self._update(choice, support)

    def _update(self, choice: ActionChoice, reward: Any) -> None:
        if choice.number <= self._actions.changed_after and not self._still_offered(choice)[choice.action]:
            return
        if choice.ranking and choice.estimate < 0.0:
            # A rule with no estimates assumes the draw that it made, which had none of the earlier places.
            if reward:
                self._take_answer(choice, choice.action, True)
                return
            above = choice.scores > choice.scores[choice.action]
            choice = _without(choice, above & (choice.number > choice.ranking))
        self._learner.learn(choice, reward)
        if self._encoder.unlearned:
            self._learned(choice)

    # For a host, the log and the model file.

    def _reward_for(self, action: Name, answer: Name) -> bool:
        return action == answer

    def _score(self, choice: ActionChoice, reward: bool | Answer) -> float | None:
        return None if choice.action == HANDED_OVER else float(self._is_right(choice, reward))

    def _budget_with(self, setting: str, limit: float | None) -> Any:
        if setting != "max_error":
            return super()._budget_with(setting, limit)
        if limit is None:
            return None
        self._need_estimates("max_error")
        return replace(self._budget, max_error=limit) if self._budget else ErrorBudget(limit)

    def _check_spilled(self, id: str, action: Name | None, reward: bool | Answer) -> None:
        if isinstance(reward, Answer):
            self._actions.slot_of_answer(reward.action)
        elif action is None:
            raise _needs_answer(id)

    def _offered_part(self, action: Any, probability: Any, reward: Any) -> tuple[Any, Any, Any] | None:
        if isinstance(reward, Answer) and reward.action not in self._actions.slots:
            reward = False  # If it was right, then the action is gone too.
        elif isinstance(reward, Answer) and action not in self._actions.slots:
            return None, probability, reward
        return super()._offered_part(action, probability, reward)

    def _excludes_earlier_places(self, reward: bool | Answer) -> bool:
        return reward is False and self._learner.estimates is None

    def _warm_up(self, decision: Decision[Any, Any]) -> None:
        self.learn(self.record(None, self.predict(), 1.0), False)
        self.teach(None, self.predict())

    def _all_marks(self) -> Longs:
        if self._unmarked:
            taught, self._unmarked = np.frombuffer(self._unmarked, np.uint64), b""
            self._marks = Marks.unpacked(self._marks).including_taught(taught).packed()
        return self._marks

    def _log_settings(self) -> Record:
        return super()._log_settings() | ({"max_error": self.max_error} if self._budget else {})

    def _snapshot(self) -> Snapshot:
        description, arrays = super()._snapshot()
        own = {"error_budget": self._budget and self._budget.to_json(), "silence": self._silence.to_json()}
        return Snapshot(description | own, arrays)

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        saved = snapshot.description
        self._budget = ErrorBudget(**saved["error_budget"]) if saved["error_budget"] else None
        if self._budget:
            self._need_estimates("max_error")
        self._silence = Silence.from_json(saved["silence"])

    def _restore_decisions(self, snapshot: Snapshot, clock: Clock | None) -> None:
        super()._restore_decisions(snapshot, clock)
        self._unanswered, rankings = Unanswered(self._pending, self._silence), dict[int, list[str]]()
        for id, choice in self._pending.choices.items():
            if choice.ranking:
                choice.ranked_ids = rankings.setdefault(choice.ranking, [])
                choice.ranked_ids.append(id)


def _without(choice: ActionChoice, struck: Flags) -> ActionChoice:
    """A copy, since a snapshot that is still being encoded may hold the choice."""
    return replace(choice, scores=np.where(struck, np.float32(-np.inf), choice.scores))


def _needs_answer(id: str) -> InputError:
    return InputError(f"Decision {quote(id)} was handed over, so it takes answer=, the right action.")
