from typing import Any

from onebit.classifier.policies.kernel.base import KernelPolicy
from onebit.classifier.policies.kernel.hinge import hinge_recipe, margin_parameter
from onebit.classifier.policies.kernel.model import KernelModel
from onebit.classifier.policies.kernel.points import store
from onebit.classifier.policies.kernel.sums import self_similarity
from onebit.classifier.rounds import Recipe
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import decay_parameter, epsilon_parameter
from onebit.engine.updates.steps import aggressiveness_parameter, step_constants, step_size, variant_parameter


class KBPA(KernelPolicy):
    """BPA over a kernel: it stores the rows on which the played action's score fell short.

    It plays a by epsilon-greedy. The loss l is max(0, margin - s[a]) if a was right, and max(0, 1 + s[a])
    if not. If l > 0 it stores the row for a, with the coefficient +tau or -tau, where tau is l / k(x, x)
    softened by C. Late feedback is treated as in BPA. A round costs O(points x non-zeros).

    Zhong's Algorithm 5.3 has margin=0. With a given sigma and no budget, the hard form has
    sum l^2 <= max k(x, x) |U|^2 if U scores the right action at least `margin` and the others at most -1.

    >>> import onebit
    >>> onebit.simulate("digits", KBPA(), seed=0).error_rate < 0.2
    True
    """

    name = "kbpa"

    epsilon: float = epsilon_parameter(0.0, allow_zero=True)
    decay: float = decay_parameter()
    margin: float = margin_parameter()
    C: float = aggressiveness_parameter(1.0)
    variant: str = variant_parameter()

    def constants(self) -> dict[str, Any]:
        return super().constants() | step_constants(self.C, self.variant)

    def recipe(self) -> Recipe:
        return _RECIPE


@kernel
def _step(model: KernelModel, row: Row, action: int, sign: float, loss: float) -> None:
    store(model, action, sign * step_size(model, loss, self_similarity(model, row)), row)


_RECIPE = hinge_recipe(_step)
