"""What every policy is: a name, checked parameters, state arrays and kernels."""

import copy
import dataclasses
import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from onebit.engine import classification, experimenting, recommending, tagging
from onebit.engine.arrays import Flags
from onebit.engine.state import Layout
from onebit.errors import InputError, quote, suggest
from onebit.policies.parameters import SIZES, Parameter, is_extreme, to_text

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
        self._check()

    def __str__(self) -> str:
        return self._spec(with_defaults=False)

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        return {field.name: field.metadata["parameter"] for field in dataclasses.fields(cls)}

    @classmethod
    def summary(cls) -> str:
        return (inspect.getdoc(cls) or "").partition("\n")[0]

    def _spec(self, *, with_defaults: bool) -> str:
        settings = ",".join(
            f"{name}={to_text(getattr(self, name))}"
            for name, parameter in self.parameters().items()
            if with_defaults or getattr(self, name) != parameter.default
        )
        return f"{self.name}:{settings}" if settings else self.name

    def _check(self) -> None:  # noqa: B027
        """Refuse parameters that are each allowed, but not together."""

    def _when_too_large(self) -> str:
        """What to try when the model would not fit in memory."""
        return "Use fewer features or actions."

    def _constants(self) -> dict[str, Any]:
        """The fields of the kernels' model that are neither arrays nor plain parameters."""
        return {}

    def _check_model(self, model: Any) -> None:  # noqa: B027
        """Raise ValueError if a loaded model holds an index that would take the kernels out of bounds."""

    def _forget_action(self, model: Any, action: int) -> None:  # noqa: B027
        """Clear what the model knows of an action, other than along its arrays' action axes."""

    @abstractmethod
    def _layout(self) -> Layout:
        """The arrays of the kernels' model."""


class RowPolicy(Policy):
    """A policy that decides from a row of features."""

    _unit_rows: ClassVar[bool] = True
    """Whether scaling ends by giving each row length 1, as the linear rules assume."""

    @abstractmethod
    def _recipe(self) -> Any:
        """The kernels, as the job's round takes them. Every recipe has a `model` and a `storage`."""


class ClassifierPolicy(RowPolicy):
    job: ClassVar[str] = "classifier"

    @abstractmethod
    def _recipe(self) -> classification.Recipe: ...


class TaggerPolicy(RowPolicy):
    job: ClassVar[str] = "tagger"

    @abstractmethod
    def _recipe(self) -> tagging.Recipe: ...


class Setting(NamedTuple):
    """What a recommender's policy is put to work on."""

    item_features: int = 0
    """How many features each action has. It may grow, but never from 0."""
    keep: float = 1.0
    """What each feedback leaves of the weight of those before it. A model may have it as a field."""
    on_ball: bool = False


class RecommenderPolicy(RowPolicy):
    """Its `_layout`, `_recipe` and `_constants` may depend on `_setting`."""

    job: ClassVar[str] = "recommender"
    _minds_order: ClassVar[bool] = False
    """Whether, given contexts, a long run of yeses that came before their noes would mislead it."""
    _setting: ClassVar[Setting] = Setting()
    _unit_rewards: ClassVar[bool] = True
    """Whether rewards must be in [0, 1]. An environment's others are then rescaled and clipped."""

    def _placed(self, setting: Setting) -> Self:
        """An equal policy that knows its setting. Override it to refuse one, with an InputError."""
        placed = copy.copy(self)
        object.__setattr__(placed, "_setting", setting)
        return placed

    @abstractmethod
    def _recipe(self) -> recommending.Recipe: ...


class ExperimentPolicy(Policy):
    """Its arrays lie along ACTIONS and `experimenting.OBJECTIVES`."""

    job: ClassVar[str] = "experiment"

    def _check_trial(self, trial: experimenting.Trial) -> None:
        """Raise InputError if it cannot run this experiment, or this one with the arms that are now live."""

    def _restart(self, model: Any, trial: experimenting.Trial) -> int:
        """Plan for the arms that are now live, at the start and after each change. Returns the standing."""
        return experimenting.RUNNING

    @abstractmethod
    def _front(self, model: Any, trial: experimenting.Trial) -> Flags:
        """Its best answer so far, among the live arms. It changes nothing."""

    @abstractmethod
    def _guarantee(self) -> str:
        """One sentence on what its answer promises, and when."""

    def _caveat(self, model: Any, trial: experimenting.Trial) -> tuple[str, tuple[int, ...]]:
        """What the user must now be warned of, or "": a sentence with a {} for each of the arms given."""
        return "", ()

    @abstractmethod
    def _recipe(self) -> experimenting.Recipe: ...
