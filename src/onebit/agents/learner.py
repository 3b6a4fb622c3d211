"""A policy's arrays and its compiled steps, with actions and features as numbers.

Agents add names and decisions to it. Simulations run on it directly.
"""

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from onebit.encoding import scaling
from onebit.encoding.descriptions import Prior
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import MAX_NAMES
from onebit.engine import logged
from onebit.engine.arrays import Doubles, Flags, Indices, Longs, Singles
from onebit.engine.assessing import Assessments, on_all_cores
from onebit.engine.policy import Policy, RowPolicy
from onebit.engine.random import new_generator
from onebit.engine.rounds import Packed, Scaling, Storage
from onebit.engine.rows import PackedRawRow, Rows, row_at
from onebit.engine.state import (
    ACTIONS,
    ENTRIES,
    POINTS,
    Array,
    Layout,
    Size,
    State,
    allocate,
    bytes_needed,
    cut,
    joined,
    length_along,
    packed,
)
from onebit.errors import InputError, quote
from onebit.limits import MAX_FEATURES, MAX_MODEL_BYTES

_NO_STARTS, _FIRST_ROW = np.empty(0, np.int64), np.zeros(1, np.int64)
_FEWEST_SPARE = 256
"""Updates that a model which stores rows makes room for at once."""


class Learner(ABC):
    """Actions are numbered from 0. Compiled code checks no bounds: rows must fit in `features`."""

    _Workspace: ClassVar[Any]
    """The named tuple that the job's round works with. It begins with the arrays below."""
    workspace_layout: ClassVar[Mapping[str, Array]] = {
        "generator": Array((2,), np.uint64),
        "rounds": Array((1,), np.int64),
        "scores": Array((ACTIONS,), scratch=True),
        "probabilities": Array((ACTIONS,), np.float64, scratch=True),
        "draws": Array((1,), np.uint64, scratch=True),
    }

    def __init__(
        self,
        policy: Policy,
        actions: int,
        features: int,
        seed: int | None,
        scale: bool = True,
        embedding_width: int = 0,
    ) -> None:
        if not isinstance(scale, bool | np.bool_):
            raise InputError(f"scale must be True or False, not {quote(scale)}.")
        self.policy = policy = cast(RowPolicy, policy).with_embedding(embedding_width)
        self.scale = bool(scale)
        self.layout = self._layout(policy)
        self._steps = self._steps_for(self.policy.recipe(), scaling.SCALING)
        self._storage: Storage | None = self.policy.recipe().storage
        self.state: State = {"workspace.generator": new_generator(seed)}
        self.updates = 0
        """How many times `learn` or `teach` has changed the model."""
        self.check_size(policy, actions, features)
        self._allocate(self._size(policy, features + scaling.EXTRA_FEATURES, actions), self.state)

    @staticmethod
    @abstractmethod
    def _steps_for(recipe: Any, scaling: Scaling) -> Any:
        """The job's compiled round. It has `assess`, `teach` and `replay` among its steps."""

    @classmethod
    def _layout(cls, policy: Policy) -> Layout:
        return joined(policy=policy.layout(), scaler=scaling.LAYOUT, workspace=cls.workspace_layout)

    @classmethod
    def _size(cls, policy: Policy, features: int, actions: int, points: int = 0, entries: int = 0) -> Size:
        return Size(features, actions, points, entries)

    @classmethod
    def bytes_needed(cls, policy: Policy, actions: int, features: int) -> int:
        return bytes_needed(
            cls._layout(policy), cls._size(policy, features + scaling.EXTRA_FEATURES, actions)
        )

    @classmethod
    def check_size(cls, policy: Policy, actions: int, features: int) -> None:
        if features > MAX_FEATURES:
            raise InputError(f"{features:,} features are more than the limit of {MAX_FEATURES:,}.")
        needed = cls.bytes_needed(policy, actions, features)
        if needed > MAX_MODEL_BYTES:
            each = cls._size(policy, features, actions).item_features
            described = f" of {each:,} features each" if each else ""
            raise InputError(
                f"{policy} would need {needed / 2**30:,.1f} GiB for {features:,} features and {actions:,} "
                f"actions{described}, and the limit is {MAX_MODEL_BYTES // 2**30} GiB. "
                f"{policy.advice_when_too_large()}"
            )

    def room_for_names(self, actions: int) -> int:
        """How many names may get a column, so that new words never take the model to its memory limit."""
        room = MAX_NAMES
        while room > 1 and self.bytes_needed(self.policy, actions, room) > MAX_MODEL_BYTES // 4:
            room //= 2
        return room

    def resize(self, actions: int, features: int) -> None:
        """Grow, keeping all that was learned."""
        self.check_size(self.policy, actions, features)
        size = self._roomy_size(actions, features + scaling.EXTRA_FEATURES)
        kept = {
            name: array for name, array in self.state.items() if array.shape == self.layout[name].shape(size)
        }
        growing = {name: array for name, array in self.layout.items() if name not in kept}
        known = {name: array for name, array in self.state.items() if name in growing}
        self._take(size, kept | allocate(growing, size, cut(self.layout, self._size_in_use(), known)))

    def widen(self, needed: int, limit: int) -> None:
        """Have at least `needed` features. It takes some to spare, up to `limit`, so as to grow seldom."""
        if needed > self.features:
            self.resize(self.actions, max(needed, min(self.features * 3 // 2, limit)))

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._allocate(self.size, {})
        for name, array in self.state.items():
            twin.state[name][...] = array
        return twin

    def ensure_room(self) -> None:
        """Call it before `learn`."""
        if self.updates > self._room_until:
            self.make_room()

    def make_room(self) -> None:
        """Let the next update store all that it may, or refuse with nothing changed."""
        if self._storage:
            points, entries = self._used()
            if points > self._full_at[0] or entries > self._full_at[1]:
                self.resize(self.actions, self.features)
            room = zip(self._full_at, self._used(), self._update_size(self.size.features), strict=True)
            self._room_until = self.updates + min((full - used) // step for full, used, step in room)

    def _used(self) -> tuple[int, int]:
        points, entries = self._storage.used(self.model) if self._storage else (0, 0)
        return int(points), int(entries)

    def _size_in_use(self) -> Size:
        return self._size(self.policy, self.size.features, self.actions, *self._used())

    def _update_size(self, features: int) -> tuple[int, int]:
        points = self._storage.points_per_update if self._storage else 0
        return points, points * features

    def _roomy_size(self, actions: int, features: int) -> Size:
        """Room for the next update, and for as much again as is stored, or what part of that fits.

        A multiple of 16 points keeps the lines of an array aligned, and an odd one spreads them in the cache.
        """
        (points, entries), (more_points, more_entries) = self._used(), self._update_size(features)
        spare = max(points, _FEWEST_SPARE * more_points), max(entries, _FEWEST_SPARE * min(more_entries, 64))
        for halvings in range(max(spare).bit_length() + 1):
            room = points + more_points + (spare[0] >> halvings)
            size = self._size(
                self.policy,
                features,
                actions,
                (room + 15) // 32 * 32 + 16 if spare[0] >> halvings else room,
                entries + more_entries + (spare[1] >> halvings),
            )
            if bytes_needed(self.layout, size) <= MAX_MODEL_BYTES:
                return size
        raise InputError(
            f"{self.policy} has stored {points:,} points, and more would take it past the limit of "
            f"{MAX_MODEL_BYTES // 2**30} GiB. {self.policy.advice_when_too_large()}"
        )

    def _allocate(self, size: Size, known: State) -> None:
        self._take(size, allocate(self.layout, size, known))

    def _take(self, size: Size, state: State) -> None:
        self.state = state
        self.size, self.actions, self.features = size, size.actions, size.features - scaling.EXTRA_FEATURES
        self._room_until = -1 if self._storage else sys.maxsize
        """The last update that is sure to find room."""
        more_points, more_entries = self._update_size(size.features)
        self._full_at: tuple[int, int] = size.points - more_points, size.entries - more_entries
        constants = vars(self.policy) | self.policy.constants()
        self._model = self._pack("policy", self.policy.recipe().model, constants)
        self.model: Any = self.policy.recipe().model(*self._model)
        self.estimates: Doubles | None = self.state.get("policy.estimates")
        """After `assess` or `choose`, each action's chance of a yes, under a policy that has one."""
        settings = {name: getattr(self.policy, name) for name in ("unit_rows", "embedding_width")}
        self._scaler = self._pack("scaler", scaling.Scaler, settings | {"enabled": self.scale})
        self._workspace = self._pack("workspace", self._Workspace, {})
        self.generator, self._rounds, self.scores, self.probabilities = self._workspace[:4]
        self._row = self.state["scaler.row_indices"], self.state["scaler.row_values"]
        estimates = np.empty(0) if self.estimates is None else self.estimates
        self._findings = estimates, self.state.get("workspace.greedy", np.empty(0, np.int32))
        """Where scoring a row leaves its estimates and its greedy set. Either may be empty."""
        self._one_assessment = tuple(Assessments.empty(1))

    def _pack(self, part: str, fields: Any, constants: dict[str, Any]) -> Packed:
        return packed(part, fields, self.state, constants)

    def reset_actions(self, actions: Sequence[int]) -> None:
        places = np.array(actions)
        for name, array in self.layout.items():
            array.reset_actions(self.state[name], places)
        for action in actions:
            self.policy.forget_action(self.model, action)

    def saved_state(self) -> State:
        in_use = cut(self.layout, self._size_in_use(), self.state)
        return {name: array for name, array in in_use.items() if not self.layout[name].scratch}

    def restore(self, features: int, saved: State) -> None:
        """Take over a `saved_state`. Raises ValueError if compiled code could not safely run on it."""
        self.check_size(self.policy, self.actions, features)
        stored = length_along(POINTS, self.layout, saved), length_along(ENTRIES, self.layout, saved)
        size = self._size(self.policy, features + scaling.EXTRA_FEATURES, self.actions, *stored)
        if bytes_needed(self.layout, size) > MAX_MODEL_BYTES:
            raise ValueError("it has stored more points than fit in memory")
        lasting = {name: array for name, array in self.layout.items() if not array.scratch}
        for name, array in lasting.items():  # First, or a small file could claim gigabytes.
            if (saved[name].shape, saved[name].dtype) != (array.shape(size), np.dtype(array.dtype)):
                raise ValueError(f"the array {name} has the wrong shape or type")
            if not np.isfinite(saved[name]).all():
                raise ValueError(f"the array {name} is not finite")
        self._allocate(size, {name: saved[name] for name in lasting})
        if self._used() != stored:
            raise ValueError("the count of stored points is wrong")
        scaling.check(scaling.Scaler(*self._scaler))
        self.policy.check_model(self.model)

    @property
    def first_column(self) -> int:
        """Where the encoder's first column is in a scaled row."""
        return scaling.EXTRA_FEATURES if self.scale else 0

    @property
    def rounds(self) -> int:
        rounds: int = self._rounds.item()
        return rounds

    def assess(self, raw: PackedRawRow, allowed: Flags) -> None:
        """Fill in `scores` and `probabilities` as `choose` would, and change nothing else."""
        self._assess_one(raw, allowed)

    def _assess_one(self, raw: PackedRawRow, allowed: Flags) -> int:
        """Returns the size of the greedy answer."""
        indices, values, absent = raw
        rows, kept = (_NO_STARTS, indices, values, absent, len(values)), self._one_assessment
        size: int = self._steps.assess(
            self._model, self._scaler, self._workspace, self._findings, rows, _FIRST_ROW, allowed, kept
        )
        return size

    def new_assessments(self, rows: int, *, with_estimates: bool) -> Assessments:
        """The scores come with the estimates, which go in their order."""
        estimates, sets = map(len, self._findings)
        return Assessments.empty(rows, *(estimates * with_estimates,) * 2, sets)

    def assess_rows(self, rows: Rows, numbers: Longs, allowed: Flags, kept: Assessments) -> None:
        """`assess` for the rows of these numbers, on all cores. Their arrays must be writable."""
        self.assess(row_at(rows, numbers[0]), allowed)  # It may compile, which is not to be timed.
        shared = self._model, self._scaler, self._workspace, self._findings

        def worker(parts: Sequence[Packed]) -> Callable[[Longs], int]:
            return lambda some: self._steps.assess(*parts, tuple(rows), some, allowed, tuple(kept))

        on_all_cores(numbers, worker(shared), lambda: worker(self._with_own_scratch(shared)))

    def _with_own_scratch(self, parts: Sequence[Packed]) -> list[Packed]:
        """For another thread to score with."""
        scratch = {name: array for name, array in self.layout.items() if array.scratch}
        copies = allocate(scratch, self.size, {name: self.state[name] for name in scratch})
        own = {id(self.state[name]): array for name, array in copies.items()}
        return [tuple(own.get(id(field), field) for field in part) for part in parts]

    def teach(self, raw: PackedRawRow, allowed: Flags, answer: int | Flags) -> None:
        self.make_room()
        self.updates += 1
        self._steps.teach(self._model, self._workspace, self.scaled(raw, observe=True), allowed, answer)

    def scaled(self, raw: PackedRawRow, *, observe: bool = False) -> tuple[Indices, Singles]:
        """The row as the policy sees it, valid until the next call."""
        length, (indices, values) = self._steps.scale(self._scaler, raw, observe), self._row
        return indices[:length], values[:length]

    @property
    def takes_descriptions(self) -> bool:
        return "policy.described" in self.layout

    def describe(self, priors: Iterable[Prior]) -> None:
        for action, columns, values in priors:
            self.model.described[columns + self.first_column, action] = values
        self.policy.after_describing(self.model)

    def follow_descriptions(self, encoder: Encoder) -> None:
        """Call it after encoding rows to learn from: descriptions wait for the first prose."""
        if encoder.descriptions.are_due:
            self.widen(encoder.descriptions.columns_needed(), encoder.vocabulary.limit)
            self.describe(priors := encoder.descriptions.take_priors())
            for prior in priors:
                encoder.learned(prior.columns)

    def _padded(self, scores: Singles) -> Singles:
        """The scores of an earlier choice. Actions added since were not on offer."""
        return np.pad(scores, (0, self.actions - len(scores)), constant_values=-np.inf)

    def _replay(
        self, rows: Rows, answers: tuple[NDArray[Any], ...], order: Longs, records: tuple[NDArray[Any], ...]
    ) -> None:
        allowed = np.ones(self.actions, np.bool_)
        done = 0
        while True:  # Even with no rows, which compiles the loop.
            done += self._steps.replay(
                self._model,
                self._scaler,
                self._workspace,
                tuple(rows),
                allowed,
                answers,
                order[done:],
                tuple(each[done:] for each in records),
                self._full_at,
            )
            self._room_until = -1 if self._storage else sys.maxsize
            if done == len(order):
                return
            self.make_room()

    def _follow(self, along: logged.Pass, stretch: logged.LogBatch, first: int, end: int) -> None:
        self.updates += int(np.count_nonzero(stretch.taught[first:end] >= 0))
        while True:
            first = along(
                self._model, self._scaler, self._workspace, tuple(stretch), first, end, self._full_at
            )
            self._room_until = -1 if self._storage else sys.maxsize
            if first == end:
                return
            self.make_room()
