"""What requests may hold. These types both check a body and describe it in the OpenAPI page."""

from abc import abstractmethod
from typing import Annotated, Any, Literal, cast, get_args

import fastapi
from pydantic import BaseModel, ConfigDict, Discriminator, Field, GetPydanticSchema, Tag
from pydantic_core import core_schema

from onebit.agents.hosts.decisions import Offered
from onebit.errors import InputError
from onebit.service import calls
from onebit.service.calls import Call
from onebit.service.limits import MAX_BATCHED, MAX_RANKED

MAX_REASONS = 100
MAX_OBJECTIVES = 32
MAX_PENDING = 10_000_000
_LARGEST_INTEGER = 2**63 - 1


def _either(expected: str) -> GetPydanticSchema:
    """One message for a union, in place of one for each of its members."""
    return GetPydanticSchema(
        lambda source, handler: core_schema.union_schema(
            handler(source)["choices"],
            custom_error_type="either",
            custom_error_message=f"Input should be {expected}",
        )
    )


AGENT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"
AgentName = Annotated[str, fastapi.Path(pattern=AGENT_NAME, examples=["router"])]
_PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$"
NewId = Annotated[str, Field(min_length=1, max_length=200, pattern=_PRINTABLE)]
IssuedId = Annotated[str, Field(min_length=1, max_length=256, pattern=_PRINTABLE)]
"""Longer, since rank adds each decision's place to the client's id."""
Text = Annotated[str, Field(min_length=1, max_length=1000)]
Whole = Annotated[int, Field(ge=-_LARGEST_INTEGER, le=_LARGEST_INTEGER)]
Action = Annotated[Text | Whole, _either("a string of 1 to 1000 characters, or a 64-bit integer")]
Answer = Annotated[Action | list[Action], _either("an action's name, or a list of names for a tagger")]
Context = Annotated[
    dict[str, Any] | str | list[Any] | None,
    GetPydanticSchema(
        lambda source, handler: core_schema.any_schema(),  # The library checks it, and says more.
        lambda schema, handler: {"type": ["object", "string", "array", "null"]},
    ),
]
Reward = Annotated[
    bool | int | float | list[Action] | dict[str, bool | int | float],
    _either("a number or a boolean, a list of names for a tagger, or an object of numbers for an experiment"),
]
Cost = Annotated[float, Field(ge=0)]
ErrorRate = Annotated[float, Field(gt=0, lt=1)]
Description = Annotated[str | list[str], _either("a text, or a list of example texts")]
Probability = Annotated[float | list[float], _either("a number, or a list of them for a tagger")]


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", use_attribute_docstrings=True)


class Verb(Body):
    """A request that may also come in a batch."""

    @abstractmethod
    def call(self) -> Call[Any]: ...

    def reply(self, result: Any) -> Any:
        return result


class _Offer(Verb):
    context: Context = Field(None, examples=[{"text": "charged twice", "plan": "pro"}])
    allowed: list[Action] | None = Field(None, examples=[None])
    """Only these actions may be given."""
    candidates: dict[Text, Context] | None = Field(None, examples=[None])
    """For a recommender, in place of allowed: this request's items, from each name to its features."""

    def offered(self) -> Offered:
        if self.candidates is not None and self.allowed is not None:
            raise InputError("candidates: give allowed or candidates, not both.")
        return self.allowed if self.candidates is None else cast(Offered, self.candidates)


class Predict(_Offer):
    def call(self) -> Call[Any]:
        return calls.predict(self.context, self.offered())

    def reply(self, result: Any) -> Any:
        return {"action": result}


class Estimate(_Offer):
    def call(self) -> Call[Any]:
        return calls.estimate(self.context, self.offered())

    def reply(self, result: Any) -> Any:
        return {"estimates": result}


class Explain(Body):
    context: Context = Field(None, examples=[{"text": "charged twice", "plan": "pro"}])
    top: int = Field(5, ge=0, le=MAX_REASONS)
    """The most reasons for each action."""
    candidates: dict[Text, Context] | None = Field(None, examples=[None])
    """For a recommender, in place of its catalogue: items, from each name to its features."""


class _Deciding(_Offer):
    id: NewId | None = Field(None, examples=["ticket-1"])
    """Your own id for the decision. A repeat gets the same answer."""


class _Drawing(_Deciding):
    confirm: bool = False
    """You will confirm the decision if the reply asks for that. Until you do, it learns no default reward."""


class Choose(_Drawing):
    baseline: Answer | None = Field(None, examples=[None])
    """What your present system would do. It goes with the agent's share."""

    def call(self) -> Call[Any]:
        return calls.choose(self.context, self.offered(), self.id, self.baseline, self.confirm)


class Rank(_Drawing):
    k: int = Field(ge=1, le=MAX_RANKED)

    def call(self) -> Call[Any]:
        return calls.rank(self.context, self.k, self.offered(), self.id, self.confirm)

    def reply(self, result: Any) -> Any:
        return {"decisions": result}


class Record(_Deciding):
    action: Answer | None
    """Null if a classifier's decision was handed to a person."""
    probability: Probability | None = None
    """The chance with which the action was chosen, if known."""

    def call(self) -> Call[Any]:
        return calls.record(self.context, self.action, self.probability, self.offered(), self.id)


class Issued(Body):
    id: IssuedId = Field(examples=["ticket-1"])


class Cancel(Issued, Verb):
    def call(self) -> Call[Any]:
        return calls.cancel(self.id)


class Confirm(Verb):
    ids: list[IssuedId] = Field(max_length=MAX_BATCHED, examples=[["ticket-1"]])

    def call(self) -> Call[Any]:
        return calls.confirm(self.ids)


class Feedback(Issued, Verb):
    reward: Reward | None = None
    answer: Action | None = Field(None, examples=[None])
    """For a classifier, in place of the reward: the right action."""
    cost: Cost | None = Field(None, examples=[None])
    """For a recommender with max_mean_cost: what the decision turned out to cost."""
    early: bool = False
    """The decision may be yet to be recorded. If so, this feedback is kept for it."""

    def call(self) -> Call[Any]:
        if self.reward is None and self.answer is None:
            raise InputError("reward: it is required, unless a classifier is given answer.")
        return calls.feedback(self.id, self.reward, self.answer, self.cost, self.early)


BATCHED: dict[str, type[Verb]] = {
    each.__name__.lower(): cast(type[Verb], each)
    for each in (Choose, Rank, Record, Cancel, Confirm, Feedback, Predict, Estimate)
}
"""By their routes' names. These are also all that the app token may do."""


class Batch(Body):
    calls: list[Any] = Field(
        max_length=MAX_BATCHED,
        examples=[[{"choose": {"id": "ticket-2"}}, {"feedback": {"id": "ticket-2", "reward": True}}]],
    )
    """Each has one key, among choose, rank, record, cancel, confirm, feedback, predict and estimate, and
    under it that route's body."""


class Teach(Body):
    context: Context = None
    answer: Answer
    id: NewId | None = None
    """With an id, a repeat is not learned again. A decision's id, with no context, corrects that decision."""


class AddAction(Body):
    action: Action
    features: Context = None
    """For a recommender."""
    description: Description | None = None
    """For a classifier or a tagger."""
    cost: Cost | None = Field(None, examples=[None])
    """For a recommender with max_mean_cost."""


class UpdateAction(Body):
    features: Context
    """All of them, in place of those that it had."""


class Running(Body):
    wait_seconds: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """How long a decision waits for feedback before it gets the default reward."""
    default_reward: Reward | None = None
    share: Annotated[float, Field(ge=0, le=1)] | None = None
    """Of the requests with a baseline, the part that the agent decides. At 0 it only watches and learns."""


class Changes(Running):
    """Those that are left out stay as they are, and null clears one."""

    max_pending: int = Field(100_000, ge=1, le=MAX_PENDING)
    max_error: ErrorRate | None = None
    max_mean_cost: Cost | None = None


class _Settings(Running):
    actions: list[Action]
    policy: Text = "auto"
    """A spec, such as bpa:epsilon=0.1,C=0.01."""
    seed: Annotated[int, Field(ge=0, lt=2**64)] | None = None
    max_pending: int = Field(100_000, ge=1, le=MAX_PENDING)


class _Contextual(_Settings):
    scale: bool = True
    embedder: Text | None = None
    """One of those that the server was started with."""


class _Labelling(_Contextual):
    actions: Annotated[  # type: ignore[assignment]
        list[Action] | dict[Text, Description | None],
        _either("a list of names, or an object from each name to a text, a list of texts or null"),
    ]


class NewClassifier(_Labelling):
    kind: Literal["classifier"]
    max_error: ErrorRate | None = None
    """Decisions are handed to a person where needed to keep the error of the others at this rate."""


class NewTagger(_Labelling):
    kind: Literal["tagger"]
    max_tags: Annotated[int, Field(ge=1, le=100_000)] | None = None


class NewRecommender(_Contextual):
    kind: Literal["recommender"]
    actions: Annotated[
        list[Action] | dict[Text, Context],
        _either("a list of names, or an object from each name to its features"),
    ] = []  # type: ignore[assignment]
    """With none, each request brings its candidates."""
    rewards: Literal["chance", "amount"] = "chance"
    costs: dict[Text, Cost] | None = None
    max_mean_cost: Cost | None = None
    half_life: Annotated[float, Field(gt=0, le=1e15)] | None = None


class Objective(Body):
    direction: Literal["max", "min"]
    low: float | None = None
    high: float | None = None
    sigma: Annotated[float | Literal["auto"], _either('a number or "auto"')] | None = None
    guardrail: float | None = None


_AnyObjective = Annotated[
    Annotated[Literal["max", "min"], Tag("word")] | Annotated[Objective, Tag("object")],
    Discriminator(lambda given: "object" if isinstance(given, dict | Objective) else "word"),
]


class NewExperiment(_Settings):
    kind: Literal["experiment"]
    objectives: dict[Text, _AnyObjective] = Field(min_length=1, max_length=MAX_OBJECTIVES)
    control: Action | None = None
    epsilon: Annotated[float | dict[str, float], _either("a number, or an object of numbers")] = 0.0
    delta: float = Field(0.05, gt=0, lt=1)
    budget: Annotated[int, Field(ge=1, le=10**15)] | None = None


Settings = NewClassifier | NewTagger | NewRecommender | NewExperiment
SETTINGS_BY_KIND: dict[str, type[Body]] = {
    get_args(each.model_fields["kind"].annotation)[0]: each for each in get_args(Settings)
}
_EXAMPLE = {"kind": "classifier", "actions": ["billing", "bugs", "sales"]}
NewAgent = Annotated[Settings, fastapi.Body(discriminator="kind", examples=[_EXAMPLE])]
