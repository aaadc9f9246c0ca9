"""State that must not pass from one thread, or one process, to the next."""

import contextlib
import contextvars
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class ThreadVariable(Generic[T]):
    """A context variable that new threads do not inherit, as they do in a free-threaded Python.
    A pool's worker that started during a trace would take itself to be within that for good."""

    def __init__(self, name: str) -> None:
        self._variable = contextvars.ContextVar[tuple[int, T] | None](name, default=None)

    def get(self) -> T | None:
        found = self._variable.get()
        return found[1] if found and found[0] == threading.get_ident() else None

    @contextlib.contextmanager
    def set_to(self, value: T) -> Iterator[None]:
        token = self._variable.set((threading.get_ident(), value))
        try:
            yield
        finally:
            self._variable.reset(token)


def after_fork(function: Callable[[], object]) -> None:
    """Has each forked child call it."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=function)
