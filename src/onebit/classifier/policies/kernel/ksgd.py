from onebit.classifier.policies.kernel.base import KernelPolicy, budget_parameter
from onebit.classifier.policies.kernel.hinge import hinge_recipe, margin_parameter
from onebit.classifier.policies.kernel.model import STORED, KernelModel
from onebit.classifier.policies.kernel.points import store
from onebit.classifier.rounds import Recipe
from onebit.engine.compiler import kernel
from onebit.engine.parameters import POSITIVE, parameter
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import decay_parameter, epsilon_parameter
from onebit.errors import InputError


class KSGD(KernelPolicy):
    """Gradient descent on a kernel hinge loss, in bounded memory: old points fade, and then are dropped.

    It plays a by epsilon-greedy, and multiplies a's coefficients by 1 - eta lam. If KBPA's loss is positive
    it stores the row for a, with the coefficient +eta or -eta. An action keeps its latest `budget` points,
    so a round costs at most O(actions x budget x non-zeros).

    After Kivinen, Smola and Williamson (2004). For the same stored points, truncation moves an action's
    function by at most (1 - eta lam)^budget sqrt(max k(x, x)) / lam, which says little unless
    eta lam budget is well above 1.

    >>> import onebit
    >>> onebit.simulate("digits", KSGD(), seed=0).error_rate < 0.3
    True
    """

    name = "ksgd"

    budget: int = budget_parameter(500)
    epsilon: float = epsilon_parameter(0.0, allow_zero=True)
    decay: float = decay_parameter()
    margin: float = margin_parameter()
    eta: float = parameter(1.0, POSITIVE, "The learning rate.")
    lam: float = parameter(0.001, POSITIVE, "Weight decay.")

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.eta * self.lam >= 1:
            raise InputError(f"{self.name}: eta times lam must be below 1, not {self.eta * self.lam:g}.")

    def recipe(self) -> Recipe:
        return _RECIPE


@kernel
def _step(model: KernelModel, row: Row, action: int, sign: float, loss: float) -> None:
    shrink = 1.0 - model.eta * model.lam
    for point in range(model.counts[STORED]):
        model.coefficients[point] *= shrink if model.actions[point] == action else 1.0
    if loss > 0.0:
        store(model, action, sign * model.eta, row)


_RECIPE = hinge_recipe(_step)
