"""Recording a trace as a recipe, from which core/recipe.c builds the graph again.

A recipe is a straight list of instructions over two growing lists: numbers, which start with the
call's integers, and the values of the graph. Each value is followed by the type and the shape that
it must have. An extent may be left free, and then becomes the next number. So a recipe needs no
rules for shapes, and it holds for exactly those calls in which every expectation is met.
"""

import array
import enum
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from .._core import Shape

# The place of a value and one of its axes; or INTEGERS, and which of the call's integers.
Spot: TypeAlias = tuple[int, int]
INTEGERS = -1

MARK = "\1"  # in an expression, two of them enclose the position of a number
_ANY_EXTENT = -1
_MAX_DIGITS = 20


class Op(enum.IntEnum):
    """As in core/recipe.c. The comments list the words that follow."""

    NUMBER = 0  # the number
    EXPECT = 1  # a position, and the number that must be there
    ADD = 2  # for these seven, two positions
    SUBTRACT = 3
    MULTIPLY = 4
    FLOOR_DIVIDE = 5
    REMAINDER = 6
    LESS = 7
    EQUAL = 8
    INPUT = 9  # a value
    CONSTANT = 10  # a type and a shape, and a blob
    SHARED = 11  # a type and a shape
    PARSE = 12  # a blob, a position for each of its marks, a list of places, a list of values
    RETURN = 13  # a list of places, a list of positions


class Recorder:
    def __init__(self, free: Collection[Spot]) -> None:
        self.free = free
        self.is_open = True
        self.seen: dict[Spot, int] = {}
        self.story: list[object] = []  # equal for two traces that built the same graph
        self._code: list[int] = []
        self._blobs: list[bytes] = []
        self._numbers: list[int] = []  # as they are in the call that is traced
        self._known: dict[tuple[int, ...], int] = {}  # positions, by their instruction
        self._expected: set[int] = set()
        self._integers = self._values = self._shared = self._names = self._text = 0

    def _push(self, number: int) -> int:
        self._numbers.append(int(number))
        return len(self._numbers) - 1

    def _blob(self, data: bytes) -> int:
        self._blobs.append(data)
        return len(self._blobs) - 1

    def integer(self, number: int) -> int | None:
        """The next of the call's integers. Gives its position if it is free."""
        position = self._push(number)
        self._integers += 1
        self.seen[INTEGERS, position] = number
        if (INTEGERS, position) in self.free:
            return position
        self.expect(position)
        return None

    def compute(self, result: int, *instruction: int) -> int:
        """Gives the position of the result."""
        if instruction not in self._known:
            self._code += instruction
            self._known[instruction] = self._push(result)
        return self._known[instruction]

    def expect(self, position: int) -> None:
        """The recipe holds only if this number is what it is now."""
        if self.is_open and position not in self._expected:
            self._expected.add(position)
            self._code += Op.EXPECT, position, self._numbers[position]

    def value(self, place: int, code: int, shape: "Shape", all_free: bool) -> list[int | None]:
        """Follows `input` and `parse`. Gives the position of each extent that is free."""
        self._values += 1
        self._code += code, len(shape)
        positions: list[int | None] = []
        for axis, extent in enumerate(shape):
            self.seen[place, axis] = extent
            is_free = all_free or (place, axis) in self.free
            self._code.append(_ANY_EXTENT if is_free else extent)
            positions.append(self._push(extent) if is_free else None)
        return positions

    def input(self) -> None:
        self._code.append(Op.INPUT)

    def constant(self, code: int, shape: "Shape", data: bytes, is_shared: bool) -> None:
        self._values += 1
        self._shared += is_shared
        self.story.append((code, shape, data))
        self._code += Op.SHARED if is_shared else Op.CONSTANT, code, len(shape), *shape
        if not is_shared:
            self._code.append(self._blob(data))

    def fill_in(self, text: str) -> str:
        """The expression with this call's numbers."""
        parts = text.split(MARK)
        parts[1::2] = (str(self._numbers[int(position)]) for position in parts[1::2])
        return "".join(parts)

    def pin_text(self, text: str) -> str:
        """The same, for a use that the recipe does not repeat."""
        for position in text.split(MARK)[1::2]:
            self.expect(int(position))
        return self.fill_in(text)

    def parse(self, text: str, filled: str, places: list[int], results: int) -> None:
        parts = text.split(MARK)
        blob = MARK.join(parts[::2]).encode()
        self.story.append((filled, places))
        self._names = max(self._names, len(places))
        self._text = max(self._text, len(blob) + len(parts) * _MAX_DIGITS)
        self._code += Op.PARSE, self._blob(blob), *map(int, parts[1::2])
        self._code += len(places), *places, results

    def finish(self, places: list[int], positions: list[int]) -> tuple[bytes, tuple[bytes, ...]]:
        """The code and the blobs, for a function that returns these values and numbers."""
        room = len(self._numbers) + len(positions), self._values + len(places), self._shared
        words: Iterable[Any] = (
            *(self._integers, *room, self._names, self._text),
            *self._code,
            *(Op.RETURN, len(places), *places, len(positions), *positions),
        )
        return array.array("Q", [word % (1 << 64) for word in words]).tobytes(), (*self._blobs,)
