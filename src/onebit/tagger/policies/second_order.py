import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Generator, Indices, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel, routine
from onebit.engine.parameters import FLAG, NOT_NEGATIVE, Number, OneOf, parameter
from onebit.engine.parts import Parts
from onebit.engine.rows import Row, add_vector, dot
from onebit.engine.state import ACTIONS, FEATURES, Array, Layout
from onebit.engine.updates.inverse import absorb, diagonal_score, quadratic_form, solve
from onebit.limits import MAX_ACTIONS
from onebit.tagger.policies.playing import max_tags_parameter
from onebit.tagger.rounds import Proposal, Recipe, TaggerPolicy
from onebit.tagger.sets import draw_at_most, ranked, share_places

_RIDGE = 1.0


class SecondOrderMultilabel(TaggerPolicy):
    """A second-order model of each tag's chance; it proposes the set that costs least under optimism.

    A missed tag costs a, and a wrong one (1 - a) c, where c is 1, or with `costs=falling` (n - j + 1) / n
    in place j of n. With q[k] = x' A[k]^-1 x, a tag's optimistic chance is link(s[k] + sqrt(eta q[k])), and
    the cheapest set is a prefix of the tags in that order. Scores beyond R are projected back, and each
    proposed tag takes a Newton step, from its present score if feedback is late. A round costs
    O(tags x features^2), and the model holds as many numbers. The diagonal form costs O(tags x non-zeros).

    Gentile and Orabona (2014). The regret bound needs the full form, their theoretical width in place of a
    fixed eta, and chances that follow the link. Play is not random, except among ties at the set's end.

    >>> import onebit
    >>> tagger = onebit.Tagger(["a", "b", "c"], policy=SecondOrderMultilabel(diagonal=True), seed=0)
    >>> tagger.learn(tagger.choose("some text"), ["a", "c"])
    >>> tagger.predict("some text")
    ('a', 'c')
    """

    name = "second-order-multilabel"

    a: float = parameter(0.5, Number(0, 1, "[]"), "The cost of a missed tag; a wrong one costs 1 - a.")
    costs: str = parameter(
        "equal", OneOf(("equal", "falling")), "Whether a wrong tag costs less further down."
    )
    eta: float = parameter(1.0, NOT_NEGATIVE, "The bonus's squared width.")
    link: str = parameter("square", OneOf(("square", "logistic")), "The loss that ties scores to chances.")
    R: float = parameter(1.0, Number(0, 20, "(]"), "Scores are held within -R and R.")
    diagonal: bool = parameter(False, FLAG, "Keep only the diagonal of each matrix.")
    max_tags: int | None = max_tags_parameter()

    def advice_when_too_large(self) -> str:
        if self.diagonal:
            return super().advice_when_too_large()
        return f"Its diagonal form, {self.name}:diagonal=true, needs no matrices."

    def constants(self) -> dict[str, Any]:
        logistic = self.link == "logistic"
        return {
            "falling": self.costs == "falling",
            "logistic": logistic,
            "curvature": 0.5 / (1.0 + math.cosh(self.R)) if logistic else 1.0,
        }

    def layout(self) -> Layout:
        axes = (FEATURES, ACTIONS) if self.diagonal else (ACTIONS, FEATURES, FEATURES)
        inverse = Array(axes, np.float64, start=1 / _RIDGE, diagonal=not self.diagonal)
        return {**super().layout(), "inverse": inverse}

    def pushes(self, model: "Model", parts: Parts, allowed: Flags) -> Doubles:
        return parts.lost(model.weights)

    def recipe(self) -> Recipe:
        return _DIAGONAL if self.diagonal else _FULL


class SecondOrderTagsModel(NamedTuple):
    weights: Annotated[Doubles, Array((FEATURES, ACTIONS))]
    inverse: Doubles
    variances: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    bounds: Annotated[Singles, Array((ACTIONS,), scratch=True)]
    ranking: Annotated[Indices, Array((ACTIONS,), scratch=True)]
    direction: Annotated[Doubles, Array((FEATURES,), scratch=True)]
    a: float
    falling: bool
    eta: float
    logistic: bool
    curvature: float
    """The least second derivative of the loss within the range."""
    R: float
    max_tags: int = MAX_ACTIONS


Model = SecondOrderTagsModel


@kernel
def _clip(score: float, limit: float) -> float:
    return max(-limit, min(float(score), limit))


@kernel
def _chance(model: Model, score: float) -> float:
    z = _clip(score, model.R)
    return 1.0 / (1.0 + math.exp(-z)) if model.logistic else (1.0 + _clip(z, 1.0)) / 2.0


@kernel
def _slope(model: Model, margin: float) -> float:
    """Minus the loss's derivative."""
    return 1.0 / (1.0 + math.exp(margin)) if model.logistic else 1.0 - margin


@routine
def cheapest_set(model: Model, keys: Singles, tags: Indices) -> int:
    """The shortest of the prefixes with the least expected cost."""
    best_size, best_cost = 0, 0.0
    hits, errors, summed_errors = 0.0, 0.0, 0.0
    for size in range(1, min(ranked(keys, FORBIDDEN, tags), model.max_tags) + 1):
        chance = _chance(model, keys[tags[size - 1]])
        hits += chance
        errors += 1.0 - chance
        summed_errors += errors  # Counts the error in place j (size - j + 1) times.
        cost = (1.0 - model.a) * (summed_errors / size if model.falling else errors) - model.a * hits
        if cost < best_cost - 1e-12:  # Rounding must not decide for a tag that just breaks even.
            best_size, best_cost = size, cost
    return best_size


@kernel
def explore(model: Model, round: int, scores: Singles, greedy: Indices, probabilities: Doubles) -> None:
    for k in range(len(scores)):
        model.bounds[k] = scores[k] + math.sqrt(model.eta * model.variances[k])
    share_places(model.bounds, model.ranking, cheapest_set(model, model.bounds, model.ranking), probabilities)


@kernel
def draw(model: Model, scores: Singles, probabilities: Doubles, generator: Generator, tags: Indices) -> int:
    return draw_at_most(model.max_tags, model.bounds, probabilities, generator, tags)


@kernel
def full_score(model: Model, row: Row, allowed: Flags, scores: Singles) -> None:
    for k in range(len(scores)):
        scores[k] = dot(model.weights[:, k], row)
        model.variances[k] = quadratic_form(model.inverse[k], row) if allowed[k] else 0.0


@routine
def full_shift(model: Model, row: Row, tag: int, change: float) -> None:
    variance = solve(model.inverse[tag], row, model.direction)
    if variance > 0.0:
        add_vector(model.weights[:, tag], change / variance, model.direction)


@routine
def full_step(model: Model, row: Row, tag: int, step: float) -> None:
    absorb(model.inverse[tag], _RIDGE, row, model.direction)
    add_vector(model.weights[:, tag], step, model.direction)


@routine
def diagonal_shift(model: Model, row: Row, tag: int, change: float) -> None:
    variance = 0.0
    for i in range(len(row.indices)):
        variance += float(row.values[i]) ** 2 * model.inverse[row.indices[i], tag]
    if variance > 0.0:
        for i in range(len(row.indices)):
            j = row.indices[i]
            model.weights[j, tag] += change / variance * model.inverse[j, tag] * row.values[i]


@routine
def diagonal_step(model: Model, row: Row, tag: int, step: float) -> None:
    for i in range(len(row.indices)):
        j, value = row.indices[i], float(row.values[i])
        model.inverse[j, tag] = 1.0 / (1.0 / model.inverse[j, tag] + value * value)
        model.weights[j, tag] += step * model.inverse[j, tag] * value


def _recipe_with(
    score: Callable[[Model, Row, Flags, Singles], None],
    shift: Callable[[Model, Row, int, float], None],
    step: Callable[[Model, Row, int, float], None],
) -> Recipe:
    """`shift` changes a tag's score by so much, along A^-1 x; `step` adds xx' to A, then so much A^-1 x."""

    @kernel
    def project(model: Model, row: Row, tag: int) -> float:
        now = dot(model.weights[:, tag], row)
        if abs(now) > model.R:
            shift(model, row, tag, _clip(now, model.R) - now)
        return _clip(now, model.R)

    @kernel
    def fit(model: Model, row: Row, tag: int, right: bool) -> None:
        sign = 1.0 if right else -1.0
        step(model, row, tag, sign * _slope(model, sign * project(model, row, tag)) / model.curvature)

    @kernel
    def update(model: Model, row: Row, proposal: Proposal, right: Flags, generator: Generator) -> None:
        # Choosing only reads the model, so the clipping that it scored with is made real here.
        for k in range(len(proposal.scores)):
            if proposal.scores[k] != FORBIDDEN and abs(proposal.scores[k]) > model.R:
                project(model, row, k)
        for place in range(len(right)):
            fit(model, row, proposal.tags[place], right[place])

    @kernel
    def teach(model: Model, row: Row, answer: Flags, scores: Singles, generator: Generator) -> None:
        for k in range(len(scores)):
            if scores[k] != FORBIDDEN:
                fit(model, row, k, answer[k])

    return Recipe(Model, score, cheapest_set, explore, draw, update, teach)


_FULL = _recipe_with(full_score, full_shift, full_step)
_DIAGONAL = _recipe_with(diagonal_score, diagonal_shift, diagonal_step)
