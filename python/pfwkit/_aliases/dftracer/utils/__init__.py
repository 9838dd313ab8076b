"""pfwkit, under the name of dftracer-utils.

pfwkit.pth puts this tree on the path after site-packages, so dftracer-utils itself wins where
it is installed. `dftracer` is a namespace that other projects share: it has no __init__.py.
"""

from pfwkit import *
from pfwkit import __all__ as __all__
from pfwkit import __version__ as __version__

from . import arrow as arrow
from . import query as query
from . import utilities as utilities
