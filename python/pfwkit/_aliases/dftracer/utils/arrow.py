"""pfwkit.arrow, under the name of dftracer-utils."""

from pfwkit.arrow import *
