"""Importing this makes Python's garbage collector run seldom. Each entry point does so first.

Importing Dagster makes a million objects that all stay, and which the collector would otherwise
walk again and again, and once more at exit.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
