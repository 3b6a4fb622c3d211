"""The look that all figures share."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK = "#57606a"
# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#222222", "#8c564b", "#9467bd", "#e41a5c", "#117733"),
)


def colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def lighten(axes: "Axes", ticks: Literal["major", "both"] = "major") -> None:
    """Faint grid lines in place of a frame."""
    axes.grid(axis="y", color="#e6e9ed")
    axes.set_axisbelow(True)
    axes.tick_params(which=ticks, colors=INK, length=0, pad=5)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(INK)
