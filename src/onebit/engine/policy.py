"""What every policy is: a name, checked parameters, state arrays and kernels."""

import copy
import dataclasses
import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self, dataclass_transform

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.parameters import SIZES, Parameter, is_extreme, to_text
from onebit.engine.parts import Parts
from onebit.engine.state import Layout, arrays_of
from onebit.engine.updates.linear import linear_scores
from onebit.errors import InputError, quote, suggest

REGISTERED: dict[tuple[str, str], type["Policy"]] = {}
"""Every policy by job and name. A subclass that sets `name` enters itself."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Policy(ABC):
    """An algorithm and its parameters. It holds no state, so one object can serve many agents.

    `str(policy)` is its spec, which is accepted wherever the object is.
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    name: ClassVar[str]
    job: ClassVar[str]
    full_label: ClassVar[bool] = False
    """Whether it is a baseline that must be told the right answer."""
    uses_propensity: ClassVar[bool] = False
    """Whether its update reads the played action's probability, which a log must then give."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True, init=False)(cls)
        cls.__init__ = Policy.__init__  # type: ignore[method-assign]
        if "name" in vars(cls):
            owner = REGISTERED.get((cls.job, cls.name), cls).__module__
            if owner != cls.__module__:  # A model file knows its policy by name alone.
                raise InputError(f"{owner} already has the {cls.job} policy {quote(cls.name)}.")
            REGISTERED[cls.job, cls.name] = cls

    def __init__(self, /, **given: object) -> None:
        declared = self.parameters()
        for name in given.keys() - declared.keys():
            raise InputError(f"{self.name} has no parameter {quote(name)}. {suggest(name, declared)}")
        for name, parameter in declared.items():
            value = given.get(name, parameter.default)
            try:
                object.__setattr__(self, name, parameter.convert(value))
            except ValueError:
                message = f"{self.name}: {name} must be {parameter.allowed}, not {quote(value)}."
                raise InputError(message) from None
            if is_extreme(getattr(self, name)):
                raise InputError(f"{self.name}: {name} must be from {SIZES} in size, not {quote(value)}.")
        self.check_parameters()

    def __str__(self) -> str:
        return self.spec(with_defaults=False)

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        return {field.name: field.metadata["parameter"] for field in dataclasses.fields(cls)}

    @classmethod
    def summary(cls) -> str:
        return (inspect.getdoc(cls) or "").partition("\n")[0]

    def spec(self, *, with_defaults: bool) -> str:
        settings = ",".join(
            f"{name}={to_text(getattr(self, name))}"
            for name, parameter in self.parameters().items()
            if with_defaults or getattr(self, name) != parameter.default
        )
        return f"{self.name}:{settings}" if settings else self.name

    def check_parameters(self) -> None:  # noqa: B027
        """Refuse parameters that are each allowed, but not together."""

    def advice_when_too_large(self) -> str:
        """What to try when the model would not fit in memory."""
        return "Use fewer features or actions."

    def constants(self) -> dict[str, Any]:
        """The fields of the kernels' model that are neither arrays nor plain parameters."""
        return {}

    def check_model(self, model: Any) -> None:  # noqa: B027
        """Raise ValueError if a loaded model holds an index that would take the kernels out of bounds."""

    def forget_action(self, model: Any, action: int) -> None:  # noqa: B027
        """Clear what the model knows of an action, other than along its arrays' action axes."""

    def steps(self, actions: int, features: int, picks: int) -> float:
        """The work of its slowest call, in steps of about a nanosecond, apart from passes over the model.

        `picks` is how many actions that call chooses. A host refuses an agent that would take too long.
        """
        return 0.0

    def layout(self) -> Layout:
        """The model's arrays, as its fields declare them. Add those that depend on a parameter."""
        return arrays_of(self.recipe().model)

    @abstractmethod
    def recipe(self) -> Any:
        """The named tuple of the model, as `model`, and the kernels that the job's round calls."""


class RowPolicy(Policy):
    """A policy that decides from a row of features."""

    unit_rows: ClassVar[bool] = True
    """Whether scaling ends by giving each row length 1, as the linear rules assume."""
    embedding_width: ClassVar[int] = 0
    """How many of the first columns hold a sentence embedding. A model may have it as a field."""
    relearns_first_examples: ClassVar[bool] = False
    """Whether its first `teach` calls are gone through again, shuffled, as their scaling settles."""

    def with_embedding(self, width: int) -> Self:
        """An equal policy that knows its `embedding_width`."""
        if width == self.embedding_width:
            return self
        placed = copy.copy(self)
        object.__setattr__(placed, "embedding_width", width)
        return placed

    def pushes(self, model: Any, parts: Parts, allowed: Flags) -> Doubles | None:
        """For `explain`: what the scores just given lose without each part of the row, as parts x actions.

        With None, the row is scored again without each. A linear score's is `parts.lost(weights)`.
        """
        return parts.lost(model.weights) if self.recipe().score is linear_scores else None

    def after_describing(self, model: Any) -> None:
        """For a model with the array `described`, when actions' descriptions have been written there."""

    def weigh_descriptions(self, model: Any, share: float) -> None:
        """With `relearns_first_examples`: how much of a score should rest on the descriptions alone.

        It is high while few actions have an example, since any row is then most like theirs.
        """
