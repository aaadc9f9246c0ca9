"""Functions written the way that vision, audio and language projects write theirs."""

from . import in_numpy, in_pytorch
from .corpus import IDIOMS

__all__ = ["IDIOMS", "in_numpy", "in_pytorch"]
