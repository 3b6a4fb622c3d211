from onebit.classifier.policies.kernel.bandwidth import observe
from onebit.classifier.policies.kernel.base import KernelPolicy
from onebit.classifier.policies.kernel.model import KernelModel
from onebit.classifier.policies.kernel.points import STORAGE, store
from onebit.classifier.policies.kernel.sums import kernel_scores
from onebit.classifier.rounds import Play, Recipe
from onebit.engine.arrays import Generator, Singles
from onebit.engine.choice import best
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import decay_parameter, epsilon_parameter, play_epsilon_greedy


class KernelBanditron(KernelPolicy):
    """The Banditron over a kernel: it stores a point in every round.

    It plays a by epsilon-greedy, with probability P, while h is the greedy answer. It stores the row with
    the coefficient -1 for h, and if a was right, with 1 / P for a. A round costs O(points x non-zeros).

    The rule of Kakade, Shalev-Shwartz and Tewari (2008), whose variance it shares. Without a budget it
    slows down steadily; with one, it forgets as fast as it learns.

    >>> import onebit
    >>> onebit.simulate("digits", KernelBanditron(), seed=0).greedy_error_rate < 0.7
    True
    """

    name = "kernel-banditron"
    uses_propensity = True

    epsilon: float = epsilon_parameter(0.3, allow_zero=False)
    decay: float = decay_parameter()

    def recipe(self) -> Recipe:
        return Recipe(KernelModel, kernel_scores, play_epsilon_greedy, update, teach, STORAGE)


@kernel
def _shift(model: KernelModel, row: Row, up: int, gain: float, down: int) -> None:
    """Raise one action by `gain` and lower one by 1, in a single point if they are the same."""
    changes = ((up, gain - 1.0), (down, 0.0)) if up == down else ((up, gain), (down, -1.0))
    for action, coefficient in changes:  # One call of `store` is half as much to compile.
        store(model, action, coefficient, row)
    observe(model, row)


@kernel
def update(model: KernelModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
    _shift(model, row, play.action, 1.0 / play.probability if right else 0.0, best(play.scores, generator))


@kernel
def teach(model: KernelModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    _shift(model, row, answer, 1.0, best(scores, generator))
