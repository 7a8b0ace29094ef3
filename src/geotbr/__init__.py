"""Plan and analyse geo experiments with time-based regression."""

from importlib import import_module
from typing import TYPE_CHECKING

from geotbr.errors import InputError

__version__ = "0.1.0"
