"""The default model: time-based regression whose errors may drift. See docs/adaptive.md."""

from geotbr.models.adaptive.model import Adaptive

__all__ = ["Adaptive"]
