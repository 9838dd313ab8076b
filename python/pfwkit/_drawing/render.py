"""Charts as pictures, and as pages that need no network."""

import functools
import json
from typing import Any

import altair as alt
import jinja2
import vl_convert
from markupsafe import Markup

from pfwkit._drawing import text
from pfwkit._drawing.parts import Chart

_PNG_SCALE = 1.5


def _version() -> str:
    """The Vega-Lite that Altair writes for, or else the newest at hand."""
    known: list[str] = vl_convert.get_vegalite_versions()
    wanted = ".".join(alt.SCHEMA_VERSION.lstrip("v").split(".")[:2])
    return wanted if wanted in known else known[-1]


def spec_of(chart: Chart) -> dict[str, Any]:
    with alt.data_transformers.enable("default"):
        return chart.to_dict(validate=False)


@functools.cache
def _vega() -> Markup:
    return Markup(
        vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", vl_version=_version())
    )


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pfwkit._drawing"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["script_json"] = lambda value: Markup(text.script_json(value))
    return environment


def page(template: str, **values: object) -> bytes:
    return _templates().get_template(template).render(vega=_vega(), **values).encode()


def chart_file(chart: Chart, ending: str) -> bytes:
    spec = spec_of(chart)
    if ending == ".html":
        title = spec["title"]["text"]
        plain = title if isinstance(title, str) else json.loads(title["expr"])
        return page("chart.html", title=plain, spec=spec)
    if ending == ".svg":
        return vl_convert.vegalite_to_svg(spec, vl_version=_version()).encode()
    if ending == ".pdf":
        return vl_convert.vegalite_to_pdf(spec, vl_version=_version())
    return vl_convert.vegalite_to_png(spec, vl_version=_version(), scale=_PNG_SCALE)
