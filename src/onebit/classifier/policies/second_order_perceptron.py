from typing import Annotated, NamedTuple

import numpy as np

from onebit.classifier.rounds import ClassifierPolicy, Recipe
from onebit.engine.arrays import Doubles, Flags, Generator, Singles
from onebit.engine.choice import best
from onebit.engine.compiler import kernel
from onebit.engine.parameters import POSITIVE, parameter
from onebit.engine.rows import Row, add_vector, fill
from onebit.engine.state import FEATURES, Array, Layout
from onebit.engine.updates.exploration import play_greedy
from onebit.engine.updates.inverse import absorb, solve
from onebit.engine.updates.linear import Weights, move_apart


class SecondOrderPerceptron(ClassifierPolicy):
    """The Perceptron on rows whitened by those that it got wrong.

    With V the Perceptron's sum and A = lam I + sum xx' over the mistakes, the scores are V (A + xx')^-1 x.
    A round costs O(features x (non-zeros + actions)), and a mistake O(features^2).

    Cesa-Bianchi, Conconi and Gentile (2005). It makes at most sqrt(2 trace(U A U') ln det(A / lam))
    mistakes if U puts the right action ahead by 1 on every row.

    >>> import onebit
    >>> onebit.simulate("digits", SecondOrderPerceptron(), seed=0).error_rate < 0.2
    True
    """

    name = "second-order-perceptron"
    full_label = True

    lam: float = parameter(1.0, POSITIVE, "The ridge; a large one gives the plain Perceptron.")

    def advice_when_too_large(self) -> str:
        return "The policies perceptron and pa need no matrix."

    def layout(self) -> Layout:
        inverse = Array((FEATURES, FEATURES), np.float64, start=1 / self.lam, diagonal=True)
        return {**super().layout(), "inverse": inverse}

    def recipe(self) -> Recipe:
        return Recipe(WhitenedModel, score, play_greedy, None, teach)


class WhitenedModel(NamedTuple):
    weights: Weights
    inverse: Doubles
    direction: Annotated[Doubles, Array((FEATURES,), scratch=True)]
    lam: float


@kernel
def score(model: WhitenedModel, row: Row, allowed: Flags, scores: Singles) -> None:
    variance = solve(model.inverse, row, model.direction)
    fill(scores, 0.0)
    for j in range(len(model.direction)):
        add_vector(scores, model.direction[j] / (1.0 + variance), model.weights[j])


@kernel
def teach(model: WhitenedModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    greedy = best(scores, generator)
    if greedy != answer:
        move_apart(model, answer, greedy, 1.0, row)
        absorb(model.inverse, model.lam, row, model.direction)
