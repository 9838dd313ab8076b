"""pfwkit.chains.trace, under the name of trazer."""

from pfwkit.chains.trace import *
