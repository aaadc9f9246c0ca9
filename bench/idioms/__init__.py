"""Functions written the way that vision, audio and language projects write theirs."""

from . import in_numpy, in_pytorch
from .corpus import IDIOMS, described

__all__ = ["IDIOMS", "described", "in_numpy", "in_pytorch"]
