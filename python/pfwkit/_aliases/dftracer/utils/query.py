"""pfwkit.query, under the name of dftracer-utils."""

from pfwkit.query import *
