"""The rules of each request on an agent: retries, conflicts and the events that it adds."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from onebit.agents.decisions import looks_issued, ranked_id
from onebit.agents.hosts.cost import Veto
from onebit.agents.hosts.decisions import Made, Offered
from onebit.errors import InputError, quote
from onebit.service import events, splitting
from onebit.service.embedders import Unembedded, Vectors, embedded, embedded_item, pack
from onebit.service.erasure import Erasure
from onebit.service.errors import Conflict, NotFound, field
from onebit.service.events import DECISIONS, ENDINGS, Body, Spilled, present
from onebit.service.journal import Journal
from onebit.service.limits import Limits, check_amount
from onebit.service.offers import by_name, offer_fields, offer_in
from onebit.service.replica import Replica
from onebit.service.versions import Versions

Reply = TypeVar("Reply")


class AgentTransaction(Versions, Erasure):
    """One agent within one database transaction.

    It never embeds: a request whose `vectors` are not those of the agent's embedder raises Unembedded.
    """

    def __init__(self, replica: Replica, journal: Journal, limits: Limits, now: float) -> None:
        super().__init__(replica, journal, now)
        self._limits = limits

    def choose(
        self,
        context: Any,
        offered: Offered,
        id: str | None,
        baseline: Any,
        vectors: Vectors | None,
        confirm: bool,
    ) -> Body:
        terms = self._terms(confirm)
        baseline = self._as_offered(baseline, offered)

        def make(seen: Any, offer: Offered) -> list[Made]:
            splitting.check_share(self.replica.share, baseline)
            if baseline is None:
                return self.agent.choose(seen, offer, id, self._veto(offer))
            return [self._choose_or_follow(seen, offer, id, baseline, terms)]

        return self._decide(events.CHOOSE, context, vectors, offered, keys_of(id), make, "allowed", terms)[0]

    def _choose_or_follow(
        self, seen: Any, offer: Offered, id: str | None, baseline: Any, terms: Body
    ) -> Made:
        """Adds the `split` to the event's `terms`."""
        agent, replica, share = self.agent, self.replica, cast(float, self.replica.share)
        is_list = agent.kind == "tagger"
        splitting.check_baseline(baseline, agent.actions if offer is None else offer, is_list=is_list)
        if by_agent := splitting.agent_decides(share, replica.salt, replica.seq):
            (made,) = agent.choose(seen, offer, id, self._veto(offer))
            own = made.probability
        else:
            certain = Made(id, baseline, [1.0] * len(baseline) if is_list else 1.0)
            made, own = agent.record_baseline(seen, offer, certain, self._veto(offer))
        probability = splitting.true_probability(made.action, own, baseline, share)
        terms["split"] = {
            "baseline": baseline,
            "share": share,
            "by_agent": by_agent,
            "probability": probability,
        }
        return made

    def rank(
        self, context: Any, k: int, offered: Offered, id: str | None, vectors: Vectors | None, confirm: bool
    ) -> list[Body]:
        def make(seen: Any, offer: Offered) -> list[Made]:
            splitting.check_share(self.replica.share, None)
            return self.agent.rank(seen, k, offer, id, self._veto(offer))

        self._need("rank")
        self._limits.check(self.agent.cost(picks=k)._replace(bytes=0), "k")
        keys, terms = keys_of(id, k), self._terms(confirm)
        return self._decide(events.RANK, context, vectors, offered, keys, make, "k or allowed", terms)

    def _terms(self, confirm: bool) -> Body:
        """A decision that cannot time out needs no confirming."""
        return {"confirm": True} if confirm and self.agent.wait_seconds else {}

    def record(self, context: Any, offered: Offered, made: Made, vectors: Vectors | None) -> Body:
        def make(seen: Any, offer: Offered) -> list[Made]:
            return self.agent.record(seen, offer, [made], self._veto(offer))

        made, keys = made._replace(action=self._as_offered(made.action, offered)), keys_of(made.id)
        (reply,) = self._decide(events.RECORD, context, vectors, offered, keys, make, "action or allowed")
        if reply["action"] != made.action:
            raise Conflict(f"id: {quote(made.id)} already recorded the action {quote(reply['action'])}.")
        self._take_early(reply["id"])
        return reply

    def teach(self, context: Any, answer: Any, id: str | None, vectors: Vectors | None) -> None:
        """Learn an answer, once for each id. A decision's id with no context corrects that decision."""
        self._need("teach")
        if id and self._has_taught(id, context, answer):
            return
        if id and context is None and self.agent.takes_answers and self._is_pending(id):
            self.feedback(id, None, answer)
        elif id and context is None and (corrected := self._decision_to_correct(id)):
            self._teach(corrected.context, corrected.embedding, answer, id)
            if self._is_pending(id) or self._may_be_late(id):
                self.feedback(id, self.agent.reward_for(corrected.action, answer))
        elif isinstance(context, str) and (looks_issued(context) or self._is_pending(context)):
            raise InputError(
                f"context: {quote(context)} is a decision. To correct it, give that as id alone."
            )
        else:
            self._teach(context, self._packed(vectors), answer, id)

    def predict(self, context: Any, offered: Offered, vectors: Vectors | None) -> Any:
        self._need("predict")
        return self._among(context, offered, vectors, self.agent.predict)

    def estimate(self, context: Any, offered: Offered, vectors: Vectors | None) -> list[Body]:
        self._need("estimate")
        try:
            self.agent.need_estimates()
        except InputError as error:
            raise Conflict(f"policy: {error}") from None
        return self._among(context, offered, vectors, self.agent.estimate)

    def explain(self, context: Any, top: int, candidates: Offered, vectors: Vectors | None) -> list[Body]:
        self._need("explain")
        if candidates is None and not self.agent.actions:
            raise Conflict("actions: this recommender has no catalogue to explain. Give candidates.")
        ask = partial(self.agent.explain, top, self._limits.check_explaining)
        return self._among(context, candidates, vectors, ask, "top")

    def add_action(
        self, action: Any, features: Any, description: Any, cost: float | None, vectors: Vectors | None
    ) -> None:
        if action in self.agent.actions:
            raise Conflict(f"action: there is already an action {quote(action)}.")
        if description is not None and not self.agent.has_descriptions:
            raise InputError("description: only a classifier's or a tagger's actions have one.")
        if features is not None and not self.agent.has_features:
            advice = " Give description." if self.agent.has_descriptions else ""
            raise InputError(f"features: only a recommender's actions have features.{advice}")
        if cost is None and self.agent.lacks_cost(action):
            raise InputError(f"cost: with max_mean_cost, {quote(action)} needs one.")
        given = features if description is None else description
        blamed = "action" if given is None else "features" if description is None else "description"
        body = self._changed(action, given, vectors, blamed) | present(cost=self._checked_cost(cost))
        self._limits.check_actions(len(self.agent.actions) + 1, "action")
        with field(blamed):
            self._apply(events.ADD, None, body)

    def update_action(self, spelling: str, features: Any, vectors: Vectors | None) -> None:
        self._need("update_action")
        body = self._changed(action := self._action(spelling), features, vectors, "features")
        with field("features"):
            body["replaced"] = pack(self.agent.item(action))
            self._apply(events.UPDATE, events.update_key(action), body)

    def remove_action(self, spelling: str) -> None:
        body = {"action": self._action(spelling)}
        with field("action"):
            self._apply(events.REMOVE, None, body)

    def _changed(self, action: Any, given: Any, vectors: Vectors | None, blamed: str) -> Body:
        """The body of an event that gives an action features or a description, within the limits."""
        packed, seen = self._packed(vectors), given
        if vectors and packed is not None and self.agent.has_features:
            seen = embedded_item(given, packed := vectors.items[0])
        with field(blamed):
            cost = self.agent.cost_with(action, seen)
        self._limits.check(cost, blamed)
        return {"action": action, **present(features=given, embedding=packed)}

    def _action(self, spelling: str) -> Any:
        """A name in a URL is text, whether the action's is a string or an integer."""
        names = [name for name in self.agent.actions if str(name) == spelling]
        if not names:
            raise NotFound(f"action: there is no action {quote(spelling)}.")
        return spelling if spelling in names else names[0]

    def result(self) -> Body:
        self._need("result")
        return self.agent.result()

    def configure(self, settings: Body) -> Body:
        """Gives the status."""
        now = self.agent.describe() | {"share": self.replica.share}
        if changes := {name: value for name, value in settings.items() if value != now[name]}:
            splitting.check_can_share(self.agent, changes.get("share"))
            check_amount(changes.get("default_reward"), "default_reward")
            self._apply(events.SETTINGS, None, changes)
        return self.replica.status()

    def _decide(
        self,
        kind: str,
        context: Any,
        vectors: Vectors | None,
        offered: Offered,
        keys: list[str],
        make: Callable[[Any, Offered], list[Made]],
        otherwise: str,
        terms: Body | None = None,
    ) -> list[Body]:
        key = keys[0] if keys else None
        if key and (earlier := self._journal.latest(key, DECISIONS)) and earlier.kind == kind:
            return _replies(json.loads(earlier.body))
        for id in keys:
            if self._journal.latest(id, (events.BAR,)):
                raise Conflict(f"id: {quote(id)} was cancelled before this request came.")
            if self._is_pending(id) or self._journal.latest(id, (*DECISIONS, *ENDINGS, events.LATE)):
                raise Conflict(f"id: {quote(id)} belongs to another decision.")
        offer = self._offer(offered, vectors)
        made = self._ask(
            context, vectors, lambda seen: make(seen, offer_in(offer)), _about(offered, otherwise)
        )
        agent, first = self.agent, made[0]
        body = {"context": context, **offer, "decisions": [each[:3] for each in made]}
        body["number"], body["version"] = agent.rounds + 1 - len(made), self.replica.version
        body |= terms or {}
        if first.estimate is not None:
            body["estimates"] = [each.estimate for each in made]
        if agent.has_features and agent.charged(first.id) is not None:
            body["charged"] = [agent.charged(each.id) for each in made]
        if agent.embedder:
            body |= present(embedding=self._packed(vectors))
        if "candidates" in offer:
            body |= present(names_cap=agent.recap_names(self._limits.fits))
        if spilled := self.replica.spill(agent.excess(), keep_places=agent.keeps_places):
            body |= {"spilled": spilled} | present(places_kept=agent.keeps_places or None)
        self._add(kind, key or made[0].id, body)
        self.replica.count(self.replica.seq, body)
        return _replies(body)

    def _as_offered(self, action: Any, offered: Offered) -> Any:
        """An integer is read as its key among the candidates is."""
        if isinstance(offered, dict) and type(action) is int:
            return by_name({str(action): None}, self.agent.actions)[0][0]
        return action

    def _offer(self, offered: Offered, vectors: Vectors | None) -> Body:
        if isinstance(offered, dict):
            if not self.agent.has_features:
                raise InputError(
                    f"candidates: only a recommender takes them. Give a {self.agent.kind} allowed."
                )
            self._limits.check_actions(len(offered), "candidates")
        packed = vectors.items if vectors and self._packed(vectors) is not None else ()
        return offer_fields(offered, self.agent.actions, packed)

    def _among(
        self,
        context: Any,
        offered: Offered,
        vectors: Vectors | None,
        ask: Callable[[Any, Offered, Veto], Reply],
        otherwise_blamed: str = "allowed",
    ) -> Reply:
        offer, blamed = offer_in(self._offer(offered, vectors)), _about(offered, otherwise_blamed)
        return self._ask(context, vectors, lambda seen: ask(seen, offer, self._veto(offer)), blamed)

    def _veto(self, offered: Offered) -> Veto:
        return self._limits.veto("candidates or context" if isinstance(offered, dict) else "context")

    def _has_taught(self, id: str, context: Any, answer: Any) -> bool:
        """By `teach`, or as a decision's feedback. Refuses an id that taught something else."""
        latest = self._journal.latest
        earlier = latest(id, (events.TEACH,)) or latest(id, (events.FEEDBACK, events.SETTLED))
        if not earlier or "answer" not in (taught := json.loads(earlier.body)):
            return False
        if context is not None and earlier.kind != events.TEACH:
            taught["context"] = made.context if (made := self._journal.decision(id)) else context
        if answer != taught["answer"] or context not in (None, taught.get("context")):
            raise Conflict(f"id: {quote(id)} already taught something else.")
        return True

    def _decision_to_correct(self, id: str) -> Spilled | None:
        if (made := self._journal.decision(id)) and not made.erased:
            return made
        if not made and self._journal.latest(id, (events.RANK,)):
            raise InputError(f"id: {quote(id)} is a ranking. Give the id of one of its decisions.")
        if self._is_pending(id) or self._journal.latest(id, ENDINGS):
            raise InputError(
                f"context: the store does not have that of decision {quote(id)}. "
                "Give the decision its feedback, and teach with the context that it had."
            )
        return None

    def _teach(self, context: Any, packed: str | None, answer: Any, id: str | None) -> None:
        try:
            self.agent.teach(embedded(context, packed), answer, self._veto(None))
        except InputError as error:
            raise self._blame(error, context, "answer") from None
        self._add(events.TEACH, id, {"context": context, "answer": answer, **present(embedding=packed)})
        self.replica.stats.taught += 1

    def _ask(
        self, context: Any, vectors: Vectors | None, call: Callable[[Any], Reply], otherwise: str
    ) -> Reply:
        try:
            return call(embedded(context, self._packed(vectors)))
        except InputError as error:
            raise self._blame(error, context, otherwise) from None

    def _packed(self, vectors: Vectors | None) -> str | None:
        if (embedder := self.agent.embedder) is None:
            return None
        if vectors is None or vectors.digest != embedder.digest:
            raise Unembedded(embedder)
        return vectors.packed

    def _blame(self, error: InputError, context: Any, otherwise: str) -> InputError:
        """Name the field at fault. Finding it costs a second parse, so it is done only on a refusal."""
        if str(error).startswith("baseline: "):
            return error
        if "probability" in str(error) and otherwise.startswith("action"):
            otherwise = "probability"
        return InputError(f"{otherwise if self.agent.takes_context(context) else 'context'}: {error}")

    def _need(self, verb: str) -> None:
        if not self.agent.has(verb):
            able = " or ".join(self.agent.kinds_with(verb))
            raise Conflict(f"kind: this agent's is {self.agent.kind}, and {verb} needs {able}.")


def keys_of(id: str | None, ranked: int = 0) -> list[str]:
    """The ids that a request would take: its own, and those of the decisions that it ranks."""
    return [] if id is None else [id, *(ranked_id(id, place) for place in range(ranked))]


def _about(offered: Offered, fields: str) -> str:
    return fields.replace("allowed", "candidates") if isinstance(offered, dict) else fields


def _replies(body: Body) -> list[Body]:
    replies, estimates = events.shown_decisions(body), body.get("estimates")
    for place, reply in enumerate(replies):
        reply["estimate"] = estimates[place] if estimates else None
        reply |= present(confirm=body.get("confirm"))
    return replies
