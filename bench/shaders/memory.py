"""A dispatch as a driver gets it, and the memory that it reaches."""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from native import Array
from workloads import random_words

serial_numbers = itertools.count()


@dataclass
class Buffer:
    """One that has no contents forgets stores, and loads give the bits of ordinary floats."""

    size: int  # in bytes
    contents: Array | None = None  # as words
    writes: Counter[int] = field(default_factory=Counter)  # by word, in the dispatch in hand
    combined: set[int] = field(default_factory=set)  # the words that it changed atomically
    serial: int = field(default_factory=serial_numbers.__next__)

    def load(self, words: Array) -> Array:
        source = random_words(True).view(np.uint32) if self.contents is None else self.contents
        return np.take(source, words % source.size)

    def store(self, words: Array, values: Array) -> None:
        if self.contents is not None:
            self.contents[words] = values
            self.writes.update(words.ravel().tolist())

    def combine(self, operation: np.ufunc, words: Array, values: Array) -> None:
        if self.contents is not None:
            operation.at(self.contents, words, values)
            self.combined.update(words.ravel().tolist())

    def end_dispatch(self) -> list[int]:
        """The words whose value depended on the order of the invocations."""
        races = [word for word, n in self.writes.items() if n > 1 or word in self.combined]
        self.writes.clear()
        self.combined.clear()
        return races

    def as_bytes(self) -> Array:
        if self.contents is None:
            self.contents = np.zeros(-(-self.size // 4), np.uint32)
        return self.contents.view(np.uint8)


@dataclass
class Binding:
    buffer: Buffer
    offset: int  # in bytes
    size: int


@dataclass
class Dispatch:
    source: str
    groups: tuple[int, int, int]
    bindings: dict[int, Binding]
    uniforms: dict[str, Array] = field(default_factory=dict)  # as words
    textures: dict[str, Array] = field(default_factory=dict)  # layers, rows, columns, 4 channels
