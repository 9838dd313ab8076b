"""pfwkit.chains.analyzer, under the name of trazer."""

from pfwkit.chains.analyzer import *
