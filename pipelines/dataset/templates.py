"""Fill in the templates in data/."""

from functools import cache
from pathlib import Path
from typing import Any


@cache
def _templates() -> Any:
    import jinja2  # only the last stage needs it

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "data"),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"count": "{:,}".format, "percent": "{:.1%}".format}
    return templates


def rendered(name: str, **values: object) -> str:
    """The template `name`, filled in. In HTML, the values are escaped."""
    return _templates().get_template(name).render(values)
