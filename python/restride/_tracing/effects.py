"""What a trace does to the objects around a function, which later calls will not do."""

import contextlib
from collections.abc import Callable
from typing import Any

from .._arrays import tracers_in
from .._containers import leaves_of


def watch_containers(arguments: Any) -> Callable[[Any], bool]:
    """The function gets copies of its lists, dicts and dataclasses. Given its result, this tells
    whether it has changed one, unless that is the result."""
    args, keywords = arguments
    watched = [(part, leaves_of(part)) for part in (*args, *keywords.values())]

    def is_changed(result: Any) -> bool:
        returned = (result, *(result if type(result) is tuple else ()))
        return any(
            [*map(id, leaves_of(part))] != [*map(id, before)]
            for part, before in watched
            if not any(part is thing for thing in returned)
        )

    return is_changed


class Attributes:
    """Those of a function's `self` and of its other arguments."""

    def __init__(self, function: object, leaves: list[Any]) -> None:
        self._before = []
        for thing in function, getattr(function, "__self__", None), *leaves:
            with contextlib.suppress(TypeError):
                self._before.append((vars(thing), dict(vars(thing))))

    def remove_tracers(self) -> bool:
        """Puts back what the function has replaced with a tracer. True if there was any."""
        found = False
        for now, before in self._before:
            for name in [name for name, thing in now.copy().items() if tracers_in([thing])]:
                found = True
                if name in before:
                    now[name] = before[name]
                else:
                    now.pop(name, None)
        return found
