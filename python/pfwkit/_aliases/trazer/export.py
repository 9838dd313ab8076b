"""pfwkit.chains.export, under the name of trazer."""

from pfwkit.chains.export import *
