"""pfwkit.chains, under the name of trazer, which itself wins where it is installed."""

from pfwkit.chains import *
from pfwkit.chains import __all__ as __all__

from . import analyzer as analyzer
from . import trace as trace
