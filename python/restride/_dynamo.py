"""Keeping torch.compile out of this package. It compiles every Python frame that runs within a
compiled function, and so would trace our tracer. A call of ours is a break in its graph."""

import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
_codes: list[types.CodeType] = []


def uncompiled(function: Function) -> Function:
    """For each way in which a call comes into Python. It covers all that the function calls."""
    _codes.append(function.__code__)
    return function


def hide() -> None:
    """core/call.c calls this once, when it finds that torch has been imported."""
    frames = sys.modules["torch._C._dynamo.eval_frame"]
    if hasattr(frames, "set_code_exec_strategy"):  # from PyTorch 2.7 on
        skip = frames._FrameAction.SKIP
        for code in _codes:
            frames.set_code_exec_strategy(code, frames._FrameExecStrategy(skip, skip))
