"""The names that dftracer-utils keeps in its native module."""

from pfwkit import *
from pfwkit.utilities import *
