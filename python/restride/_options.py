"""Where a plan runs: the back end, the device and the threads."""

import dataclasses
import functools
import operator
import os
import sys
from typing import NamedTuple

from . import _core
from ._errors import after_device_failure
from ._threads import after_fork

_BACKENDS = "cpu", "reference", "gles", "gles-fragment"
_is_forked = False


class Device(NamedTuple):
    """A back end and what it runs on. A GPU's description starts with its number."""

    backend: str
    description: str
    threads: int


def devices() -> list[Device]:
    """The CPU's back ends, then each GPU for each back end that works on it."""
    found: list[Device] = []
    while device := _core.device(len(found)):
        found.append(Device(*device))
    return found


def _start_afresh() -> None:
    _open_device.cache_clear()
    _core.forget_plans()


def _become_child() -> None:
    global _is_forked
    _is_forked = True
    _start_afresh()


def _is_worker() -> bool:
    module = sys.modules.get("multiprocessing.process")
    # A spawned child imports the main module before it knows its parent.
    is_starting = module is not None and getattr(module.current_process(), "_inheriting", False)
    return _is_forked or is_starting or (module is not None and module.parent_process() is not None)


_open_device = functools.cache(_core.open_device)
after_fork(_become_child)
after_device_failure.append(_start_afresh)  # so that a lost GPU is opened again


@dataclasses.dataclass(frozen=True)
class Options:
    backend: str = "cpu"
    threads: int | None = None
    device: int | None = None

    def __post_init__(self) -> None:
        if self.backend not in _BACKENDS:
            raise ValueError(
                f"there is no back end {self.backend!r}; there are: {', '.join(_BACKENDS)}"
            )
        if self.threads is not None and operator.index(self.threads) < 1:
            raise ValueError(f"threads is {self.threads} but must be None or at least 1")
        if self.device is not None and (not self.is_gpu or operator.index(self.device) < 0):
            raise ValueError(
                f"device is {self.device} but must be None, or a GPU's number with its back end"
            )

    @property
    def is_gpu(self) -> bool:
        return self.backend.startswith("gles")

    def resolve(self) -> tuple[str, int, object]:
        """As Graph.plan takes them. Workers already use the other cores."""
        default = 1 if _is_worker() and not os.environ.get("RESTRIDE_THREADS") else 0
        return (
            self.backend,
            self.threads or default,
            _open_device(self.device) if self.is_gpu else None,
        )
