"""What the HTML reports share: one style, and templates that keep users' text as text."""

from importlib.metadata import version

import jinja2


def render(package: str, template: str, **values: object) -> str:
    """Fill a template from a package's `templates` folder. It may include `style.css`."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("onebit.reporting")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(version=version("onebit"), **values)
