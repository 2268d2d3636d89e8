"""A stand-in for the Feiqiu API: a real HTTP server in front of a seeded, self-consistent tenant.

It imports nothing from the rest of the package, so a wrong guess in the loader is not mirrored.
"""

from .api import Request
from .behaviour import Behaviour
from .layout import MISSING
from .simulator import Simulator
from .size import FULL, SMALL, Size

__all__ = ["FULL", "MISSING", "SMALL", "Behaviour", "Request", "Simulator", "Size"]
