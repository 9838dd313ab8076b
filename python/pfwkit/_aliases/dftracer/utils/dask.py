"""pfwkit.dask, under the name of dftracer-utils."""

from pfwkit.dask import *
