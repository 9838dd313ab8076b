"""pfwkit.utilities, under the name of dftracer-utils."""

from pfwkit.utilities import *
