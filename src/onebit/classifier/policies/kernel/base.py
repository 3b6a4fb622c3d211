"""The parameters and declarations that the kernel policies share."""

from typing import Any

from onebit.classifier.policies.kernel.bandwidth import WIDTHS
from onebit.classifier.policies.kernel.model import check
from onebit.classifier.policies.kernel.points import forget
from onebit.classifier.policies.kernel.sums import KERNELS, MAX_DEGREE
from onebit.classifier.rounds import ClassifierPolicy
from onebit.engine.parameters import POSITIVE, Number, OneOf, parameter
from onebit.errors import InputError

_MAX_BUDGET = 10**9


def budget_parameter(default: int | None) -> Any:
    domain = Number(1, _MAX_BUDGET, "[]", whole=True)
    return parameter(default, domain, "The most points that an action keeps; its oldest is dropped.")


class KernelPolicy(ClassifierPolicy):
    kernel: str = parameter("gaussian", OneOf(KERNELS), "How alike two rows are.")
    sigma: float | None = parameter(None, POSITIVE, "The bandwidth; none sets it from past rows.")
    degree: int = parameter(3, Number(1, MAX_DEGREE, "[]", whole=True), "Of the polynomial kernel.")
    budget: int | None = budget_parameter(None)

    def check_parameters(self) -> None:
        if self.kernel == "linear" and self.sigma is not None:
            raise InputError(f"{self.name}: the linear kernel has no sigma.")

    def advice_when_too_large(self) -> str:
        if self.budget is None:
            return f"Give it a budget of points for each action, as in '{self.name}:budget=500'."
        return "Use a smaller budget, or fewer features or actions."

    def constants(self) -> dict[str, Any]:
        return {
            "kind": KERNELS.index(self.kernel),
            "sigma": self.sigma or 0.0,
            "width": WIDTHS[self.kernel],
            "budget": self.budget or 0,
        }

    def check_model(self, model: Any) -> None:
        check(model)

    def forget_action(self, model: Any, action: int) -> None:
        forget(model, action)
