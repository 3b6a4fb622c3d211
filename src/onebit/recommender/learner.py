"""The learner of a recommender."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from onebit.agents.choices import Choice
from onebit.agents.learner import Learner
from onebit.encoding import scaling
from onebit.engine import logged
from onebit.engine.arrays import Doubles, Flags, Generator, Indices, Longs, Singles
from onebit.engine.compiler import entry, step
from onebit.engine.policy import Policy
from onebit.engine.rounds import Packed, Scaling
from onebit.engine.rows import PackedRawRow, RawRow
from onebit.engine.state import ACTIONS, ITEM_FEATURES, Array, Size, State, bytes_needed
from onebit.envs.world import World
from onebit.errors import InputError, quote
from onebit.limits import MAX_ITEM_VALUES, MAX_MODEL_BYTES
from onebit.recommender import rounds
from onebit.recommender.logged import recommender_pass
from onebit.recommender.policy import Conditions, RecommenderPolicy

_CONSTANT_ROW = np.zeros(1, np.int32), np.ones(1, np.float32)
_NO_ITEM = np.empty(0, np.float32)
REMEMBERED, REMEMBERED_BYTES = (256, 10_000), 2**27
"""The least and the most candidates whose records are kept, and the memory that decides between them."""


@dataclass(slots=True)
class Pick(Choice):
    """A recommender's choice. It holds nothing of the other actions, of which there may be very many."""

    action: int
    probability: float
    offered: int
    cost: float = -1.0
    """What it was charged, under a budget."""
    item: Singles = field(default_factory=lambda: _NO_ITEM)
    """The row that its action had, if that may since have changed."""
    estimate: float | None = None

    SCALARS: ClassVar[dict[str, type]] = Choice.SCALARS | {
        "action": np.int64,
        "probability": np.float64,
        "offered": np.int64,
        "cost": np.float64,
    }
    ARRAYS: ClassVar[dict[str, type]] = Choice.ARRAYS | {"item": np.float32}

    def nbytes(self) -> int:
        return 8 * len(self.indices) + 4 * len(self.item)

    def keep_item(self, items: Singles) -> int:
        """Returns how many more bytes it takes."""
        self.item = items[self.action].copy()
        return 4 * len(self.item)

    def in_slot(self, slot: int) -> Self:
        return replace(self, action=slot)

    def fits(self, size: Size) -> bool:
        return (
            Choice.fits(self, size)
            and len(self.indices) > 0
            and 0 <= self.action < size.actions
            and 0 < self.offered <= size.actions
            and 0 < self.probability <= 1
            and len(self.item) <= size.item_features
            and math.isfinite(self.cost + self.item.sum(dtype=float))
        )


class RecommenderLearner(Learner):
    """`scale` concerns contexts only: the policy gets the items' features as `set_items` is given them.

    On the unit ball there is one action, and the policy sets its features each round.
    """

    policy: RecommenderPolicy
    _Workspace = rounds.OfferWorkspace
    workspace_layout: ClassVar[Mapping[str, Array]] = {
        **Learner.workspace_layout,
        "scores": Array((ACTIONS,), np.float64, scratch=True),
        "items": Array((ACTIONS, ITEM_FEATURES)),
        "items_version": Array((1,), np.int64),
        "spare_generator": Array((1,), np.uint64, scratch=True),
    }

    def __init__(
        self,
        policy: Policy,
        actions: int,
        features: int,
        seed: int | None,
        scale: bool = True,
        *,
        item_features: int = 0,
        half_life: float | None = None,
        on_ball: bool = False,
        embedding_width: int = 0,
        amounts: bool = False,
        has_budget: bool = False,
        has_catalogue: bool = True,
    ) -> None:
        self.half_life = _check_half_life(half_life)
        keep = 1.0 if self.half_life is None else 0.5 ** (1.0 / self.half_life)
        conditions = Conditions(item_features, keep, on_ball, amounts, has_budget, has_catalogue or not scale)
        placed = cast(RecommenderPolicy, policy).under(conditions)
        if placed.conditions.amounts and placed.unit_rewards and not placed.takes_amounts:
            raise InputError(f'{policy.name} needs rewards from 0 to 1. For rewards="amount", use auto.')
        if placed.conditions.has_budget and not placed.takes_budget:
            raise InputError(f"{policy.name} cannot keep to a budget. For max_mean_cost, use auto.")
        if half_life is not None and placed.recipe().forget is None:
            raise InputError(f"{policy.name} cannot forget, so it takes no half_life.")
        if on_ball and placed.recipe().ball is None:
            raise InputError(
                f"{policy.name} needs a finite set of actions, and cannot play on the unit ball."
            )
        self._on_ball = on_ball
        self._latest = 0
        """The round whose working the scratch arrays still hold."""
        self.anticipates_noes = placed.recipe().withdraw is not None
        super().__init__(placed, actions, features, seed, scale, embedding_width)

    @property
    def first_column(self) -> int:
        return scaling.EXTRA_FEATURES

    def _steps_for(self, recipe: Any, _: Scaling) -> rounds.Steps:  # type: ignore[override]
        return rounds.steps_for(recipe, scaling.SCALING_WITH_CONSTANT, self._on_ball)

    @classmethod
    def _size(cls, policy: Policy, features: int, actions: int, points: int = 0, entries: int = 0) -> Size:
        return Size(features, actions, item_features=cast(RecommenderPolicy, policy).conditions.item_features)

    def _pack(self, part: str, fields: Any, constants: dict[str, Any]) -> Packed:
        self._latest = 0
        return super()._pack(part, fields, {"keep": self.policy.conditions.keep} | constants)

    @property
    def items(self) -> Singles:
        """Actions x item features, to be changed only through `set_items`."""
        return self.state["workspace.items"]

    def set_items(self, slots: Sequence[int] | Longs, rows: NDArray[Any]) -> None:
        """Give these actions a row of finite features each."""
        self.items[slots, : rows.shape[1]] = rows
        self._items_changed()

    def swap_items(self, slots: Longs, rows: Singles, *, undo: bool = False) -> None:
        """Exchange these actions' rows with `rows`. With `undo`, no decision has seen those that leave."""
        _swap(self.items, slots, rows)
        self._items_changed(-1 if undo else 1)

    def _items_changed(self, versions: int = 1) -> None:
        self.state["workspace.items_version"][0] += versions
        self._latest = 0

    def has_room_for(self, actions: int, item_features: int) -> bool:
        needed = self.bytes_needed(self._wider(item_features), actions, self.features)
        return needed <= MAX_MODEL_BYTES and actions * item_features <= MAX_ITEM_VALUES

    def grow(self, actions: int, item_features: int) -> None:
        """Along both axes of `items`, keeping all that was learned, or refuse with nothing changed."""
        self.check_size(wider := self._wider(item_features), actions, self.features)
        if item_features and not self.size.item_features:  # Its model takes another shape, and starts anew.
            self.layout, self._steps = self._layout(wider), self._steps_for(wider.recipe(), scaling.SCALING)
            self.state = {name: array for name, array in self.state.items() if not name.startswith("policy.")}
        self.policy = wider
        self.resize(actions, self.features)

    def _wider(self, item_features: int) -> RecommenderPolicy:
        return self.policy.under(self.policy.conditions._replace(item_features=item_features))

    def _take(self, size: Size, state: State) -> None:
        super()._take(size, state)
        far = [bytes_needed(self.layout, size._replace(actions=REMEMBERED[1] + more)) for more in (0, 1)]
        self.most_remembered = min(max(REMEMBERED_BYTES // (far[1] - far[0]), REMEMBERED[0]), REMEMBERED[1])

    def reset_actions(self, actions: Sequence[int]) -> None:
        super().reset_actions(actions)
        self._items_changed()

    def introduce(self, blanks: Sequence[int]) -> None:
        """New candidates are about to be offered in these slots."""
        if type(self.policy).forget_action is not Policy.forget_action:
            for slot in blanks:
                self.policy.forget_action(self.model, slot)

    def assess(self, raw: PackedRawRow, allowed: Flags) -> None:
        """Fill in `scores`, and change nothing else."""
        self._latest = 0
        super().assess(raw, allowed)

    def scaled(self, raw: PackedRawRow, *, observe: bool = False) -> tuple[Indices, Singles]:
        self._latest = 0
        length, (indices, values) = _scale(self._scaler, raw, observe), self._row
        return indices[:length], values[:length]

    def choose(self, raw: PackedRawRow, allowed: Flags, scaled: int = 0) -> Pick:
        """To pick again for the row just scaled, and not count it twice, give its length as `scaled`."""
        length, action, probability, offered, number = self._steps.choose(
            self._model, self._scaler, self._workspace, raw, allowed, scaled
        )
        self._latest = number
        indices, values = self._row
        return Pick(
            indices[:length].copy(),
            values[:length].copy(),
            number,
            self.updates,
            action,
            probability,
            offered,
        )

    def chance_of(self, action: int, pick: Pick, allowed: Flags) -> float:
        """That the latest pick had of being this action."""
        if self._steps.chance is None:
            return float(self.probabilities[action])
        row = pick.indices, pick.values
        return float(self._steps.chance(self._model, self._workspace, row, allowed, action))

    def overrule(self, pick: Pick, action: int) -> None:
        """Make the latest pick that of another action, for which the scratch arrays hold nothing."""
        pick.action, self._latest = action, 0

    def learn(self, pick: Pick, reward: float | None, live: Flags) -> None:
        """`live` flags the catalogue's actions. With no reward, it withdraws a 0 that the pick has taught."""
        slot, before = pick.action, None
        if len(pick.item) and pick.item.tobytes() != (row := self.items[slot]).tobytes():
            before = row.copy() if live[slot] else None
            row[: len(pick.item)], row[len(pick.item) :] = pick.item, 0.0
            self._items_changed()
        if not live[slot]:
            live = live.copy()
            live[slot] = True
        arguments = self._model, self._workspace, (pick.indices, pick.values), live
        if reward is None:
            self._steps.withdraw(*arguments, pick.number, slot)
        else:
            play = slot, pick.probability, pick.number != self._latest
            self._steps.learn(*arguments, pick.offered, pick.number, play, reward)
        self.updates += 1
        self._latest = 0
        if before is not None:
            self.set_items([slot], before[None])

    def follow(self, stretch: logged.LogBatch, first: int, end: int) -> None:
        """Go through some rows of a log."""
        self._latest = 0
        along = recommender_pass(self.policy.recipe(), scaling.SCALING_WITH_CONSTANT)
        self._follow(along, stretch, first, end)

    def replay(
        self,
        world: World,
        model: Packed,
        generator: Generator,
        played: Indices,
        rewards: Doubles,
        gaps: Doubles,
        probabilities: Doubles | None = None,
    ) -> None:
        """Play one round for each place in `played`, and fill in that array and those after it.

        `model` and `generator` are the world's. No rounds at all still compiles the loop.
        """
        live = np.ones(self.actions, np.bool_)
        records = played, rewards, gaps, np.empty(0) if probabilities is None else probabilities
        loop = rounds.loop_for(self.policy.recipe(), world, self._on_ball)
        loop(
            self._model, self._workspace, _CONSTANT_ROW, tuple(model), generator, live, live.copy(), *records
        )
        self.updates += len(played)
        self._latest = 0


def _check_half_life(half_life: object) -> float | None:
    if half_life is None:
        return None
    if (
        isinstance(half_life, bool)
        or not isinstance(half_life, Real)
        or not 1 <= cast(float, half_life) < 1e300
    ):
        raise InputError(
            f"half_life must be a number of feedbacks, 1 or more, or None, not {quote(half_life)}."
        )
    return float(half_life)


@step
def _swap(items: Singles, slots: Longs, rows: Singles) -> None:
    for place in range(len(slots)):
        for j in range(items.shape[1]):
            items[slots[place], j], rows[place, j] = rows[place, j], items[slots[place], j]


@entry
def _scale(scaler: Packed, raw: Packed, observe: bool) -> int:
    return len(scaling.prepare_with_constant(scaling.Scaler(*scaler), RawRow(*raw), observe).indices)
