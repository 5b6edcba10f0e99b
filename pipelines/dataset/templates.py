"""Fill in the templates in data/."""

from pathlib import Path

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "data"),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"count": "{:,}".format, "percent": "{:.1%}".format}


def rendered(name: str, **values: object) -> str:
    """The template `name`, filled in. In HTML, the values are escaped."""
    return _TEMPLATES.get_template(name).render(values)
