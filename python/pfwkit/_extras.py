"""Names the extra that a feature lacks."""

from importlib.util import find_spec

_MODULES = {
    "arrow": ("pyarrow", "pandas"),
    "plot": ("altair", "vl_convert", "jinja2"),
    "polars": ("polars", "pyarrow"),
    "serve": ("starlette", "uvicorn"),
    "sql": ("duckdb", "pyarrow"),
}


def require(extra: str, who_needs: str) -> None:
    """who_needs starts a sentence, as in "the viewer needs"."""
    for module in _MODULES[extra]:
        if not find_spec(module):
            raise ModuleNotFoundError(
                f"{who_needs} {module}: pip install 'pfwkit[{extra}]', "
                "or `make extras` in a checkout",
                name=module,
            )
