import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from onebit.classifier.rounds import ClassifierPolicy, Play, Recipe
from onebit.engine.arrays import Doubles, Flags, Generator, Singles
from onebit.engine.choice import FORBIDDEN, best, epsilon_greedy
from onebit.engine.compiler import kernel
from onebit.engine.parameters import FLAG, NOT_NEGATIVE, POSITIVE, Number, parameter
from onebit.engine.parts import Parts
from onebit.engine.random import uniform
from onebit.engine.rows import Row, add_vector, dot
from onebit.engine.state import ACTIONS, FEATURES, Array, Layout
from onebit.engine.updates.inverse import absorb, diagonal_score, quadratic_form, solve
from onebit.errors import InputError


class Confidit(ClassifierPolicy):
    """A ridge regression for each action, played by its upper confidence bound.

    With q[k] = x' A[k]^-1 x it plays argmax s[k] + sqrt(eta q[k]), and fits that action to +1 if it was
    right, or else to -1 (to +1 with chance (1 - alpha)/2). A round costs O(actions x non-zeros^2 +
    features^2), or O(actions x features x non-zeros) with the projection, and the model holds
    actions x features^2 numbers. The diagonal form costs O(actions x non-zeros) and suits text;
    it is weak on dense, correlated columns.

    Crammer and Gentile (2013). The regret bound needs the full form, the projection, the theoretical
    width, and labels that follow P(y = k) = (alpha + U[k].x) / (1 + alpha).

    >>> import onebit
    >>> onebit.simulate("digits", Confidit(), seed=0).error_rate < 0.25
    True
    """

    name = "confidit"

    eta: float | None = parameter(
        None, NOT_NEGATIVE, "The bonus's squared width; none is 1, or 100 if diagonal."
    )
    alpha: float = parameter(1.0, Number(-1, 1, "(]"), "The label model's offset.")
    diagonal: bool = parameter(False, FLAG, "Keep only the diagonal of each matrix.")
    projection: bool = parameter(False, FLAG, "Project the scores onto those that the label model allows.")
    norm: float | None = parameter(
        None, POSITIVE, "A bound on |U|. If given, the theoretical width replaces eta."
    )
    delta: float = parameter(0.05, Number(0, 1), "The theoretical width's chance of failing.")

    def check_parameters(self) -> None:
        if self.diagonal and self.projection:
            raise InputError(f"{self.name}: the diagonal form has no projection.")

    def advice_when_too_large(self) -> str:
        if self.diagonal:
            return super().advice_when_too_large()
        return "Its diagonal form, confidit:diagonal=true, needs no matrices."

    def constants(self) -> dict[str, Any]:
        # The diagonal form underrates its variances, and stalls with a narrow bonus.
        usual_eta = 100.0 if self.diagonal else 1.0
        return {"eta": usual_eta if self.eta is None else self.eta, "norm": self.norm or 0.0}

    def layout(self) -> Layout:
        axes = (FEATURES, ACTIONS) if self.diagonal else (ACTIONS, FEATURES, FEATURES)
        inverse = Array(axes, np.float64, start=1 / (1 + self.alpha) ** 2, diagonal=not self.diagonal)
        return {**super().layout(), "inverse": inverse}

    def pushes(self, model: "ConfiditModel", parts: Parts, allowed: Flags) -> Doubles | None:
        return None if model.projection else parts.lost(model.weights)

    def recipe(self) -> Recipe:
        if self.diagonal:
            return Recipe(ConfiditModel, diagonal_score, explore, diagonal_update, diagonal_teach)
        return Recipe(ConfiditModel, full_score, explore, full_update, full_teach)


class ConfiditModel(NamedTuple):
    weights: Annotated[Doubles, Array((FEATURES, ACTIONS))]
    inverse: Doubles
    spent: Annotated[Doubles, Array((1,))]
    """The sum of the played actions' variances, each taken after its update."""
    means: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    variances: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    bounds: Annotated[Singles, Array((ACTIONS,), scratch=True)]
    direction: Annotated[Doubles, Array((FEATURES,), scratch=True)]
    eta: float
    alpha: float
    norm: float
    delta: float
    projection: bool


@kernel
def explore(model: ConfiditModel, round: int, scores: Singles, probabilities: Doubles) -> None:
    eta = model.eta
    if model.norm > 0.0:
        confidence = 9.0 * math.log((round + 4.0) / model.delta)
        eta = 2.0 * (1.0 + model.alpha) ** 2 * (model.norm**2 / 2.0 + model.spent[0] / 2.0 + confidence)
    for k in range(len(scores)):
        model.bounds[k] = scores[k] + math.sqrt(eta * model.variances[k])
    epsilon_greedy(model.bounds, 0.0, probabilities)


@kernel
def _target(model: ConfiditModel, right: bool, generator: Generator) -> float:
    return 1.0 if right or uniform(generator) < (1.0 - model.alpha) / 2.0 else -1.0


@kernel
def _diagonal_fit(model: ConfiditModel, row: Row, action: int, target: float) -> None:
    for i in range(len(row.indices)):
        j, value = row.indices[i], float(row.values[i])
        old = 1.0 / model.inverse[j, action]
        model.inverse[j, action] = 1.0 / (old + value * value)
        model.weights[j, action] = (old * model.weights[j, action] + target * value) * model.inverse[
            j, action
        ]
        model.spent[0] += value * value * model.inverse[j, action]


@kernel
def diagonal_update(model: ConfiditModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
    _diagonal_fit(model, row, play.action, _target(model, right, generator))


@kernel
def diagonal_teach(
    model: ConfiditModel, row: Row, answer: int, scores: Singles, generator: Generator
) -> None:
    greedy = best(scores, generator)
    _diagonal_fit(model, row, answer, 1.0)
    if greedy != answer:
        _diagonal_fit(model, row, greedy, _target(model, False, generator))


@kernel
def _measure(model: ConfiditModel, row: Row, action: int, allowed: bool) -> None:
    model.means[action] = dot(model.weights[:, action], row) if allowed else FORBIDDEN
    model.variances[action] = quadratic_form(model.inverse[action], row) if allowed else 0.0


@kernel
def _project_means(model: ConfiditModel) -> None:
    """Move the means to max(-alpha, s + theta q), with theta such that the label model sums to 1."""
    theta, count = math.inf, -1
    while True:
        # Each pass drops the actions that theta puts on the floor, so theta only falls.
        mass, slope, above = 0.0, 0.0, 0
        for k in range(len(model.means)):
            if model.variances[k] > 0.0 and model.means[k] + theta * model.variances[k] > -model.alpha:
                mass += model.means[k] + model.alpha
                slope += model.variances[k]
                above += 1
        if above == count or above == 0:
            break
        theta, count = min(theta, (1.0 + model.alpha - mass) / slope), above
    for k in range(len(model.means)):
        if model.variances[k] > 0.0:
            model.means[k] = max(-model.alpha, model.means[k] + theta * model.variances[k])


@kernel
def full_score(model: ConfiditModel, row: Row, allowed: Flags, scores: Singles) -> None:
    for k in range(len(scores)):
        _measure(model, row, k, allowed[k])
    if model.projection:
        _project_means(model)
    for k in range(len(scores)):
        scores[k] = model.means[k]


@kernel
def _project_weights(model: ConfiditModel, row: Row, scores: Singles) -> None:
    """Choosing only reads the model, so the projection that it scored with is made real here."""
    for k in range(len(scores)):
        _measure(model, row, k, scores[k] != FORBIDDEN)
    _project_means(model)
    for k in range(len(scores)):
        if model.variances[k] > 0.0:
            solve(model.inverse[k], row, model.direction)
            shift = model.means[k] - dot(model.weights[:, k], row)
            add_vector(model.weights[:, k], shift / model.variances[k], model.direction)


@kernel
def _full_fit(model: ConfiditModel, row: Row, action: int, target: float) -> None:
    # The score of now, not of the play: only that keeps the ridge fit exact when feedback is late.
    residual = target - dot(model.weights[:, action], row)
    model.spent[0] += absorb(model.inverse[action], (1.0 + model.alpha) ** 2, row, model.direction)
    add_vector(model.weights[:, action], residual, model.direction)


@kernel
def full_update(model: ConfiditModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
    if model.projection:
        _project_weights(model, row, play.scores)
    _full_fit(model, row, play.action, _target(model, right, generator))


@kernel
def full_teach(model: ConfiditModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    if model.projection:
        _project_weights(model, row, scores)
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            _full_fit(model, row, k, _target(model, k == answer, generator))
