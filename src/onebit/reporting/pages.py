"""What the HTML reports share: one style, and templates that keep users' text as text."""

import base64
import io
from importlib.metadata import version
from typing import TYPE_CHECKING

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render(package: str, template: str, **values: object) -> str:
    """Fill a template from a package's `templates` folder. It may extend `layout.html`."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("onebit.reporting")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(version=version("onebit"), **values)


def svg_address(figure: "Figure") -> str:
    """The figure as an SVG in a data URL."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", transparent=True)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
