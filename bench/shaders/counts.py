"""What the instructions of warps, which are 32 neighbouring invocations, would cost on a GPU."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np

from native import Array

WARP = 32
BANKS = 32  # of one word each
SECTOR = 8  # words


def distinct(values: Array) -> tuple[Array, Array]:
    """The rows in order, and where each value that is not negative first appears in its row."""
    values = np.sort(values)
    is_first = values >= 0
    is_first[:, 1:] &= values[:, 1:] != values[:, :-1]
    return values, is_first


def by_rows(words: Array, mask: Array, lanes: int) -> Array:
    """A row for each run of `lanes` of which some are active, with -1 for the words of the rest."""
    rows = np.where(mask, words, -1).T.reshape(-1, lanes * len(words))
    active: Array = rows[mask.reshape(-1, lanes).any(1)]
    return active


class Counts:
    """Of some work groups. `words` has a row for each word that an invocation reaches at once."""

    def __init__(self, group_lanes: int) -> None:
        self.group_lanes = group_lanes
        self.sums: Counter[str] = Counter()
        self.sectors: dict[tuple[str, int], list[Array]] = defaultdict(list)

    def instructions(self, kind: str, warps: int) -> None:
        self.sums[kind] += WARP * warps

    def buffer_access(self, kind: str, buffer: int, words: Array, mask: Array) -> None:
        """`kind` is load or store."""
        rows, is_new_word = distinct(by_rows(words, mask, WARP))
        sectors, is_new_sector = distinct(rows // SECTOR)
        self.instructions("memory", len(rows) * -(-len(words) // 4))
        self.sums[kind + " words used"] += int(is_new_word.sum())
        self.sums[kind + " words moved"] += SECTOR * int(is_new_sector.sum())
        groups = np.flatnonzero(mask.reshape(-1, WARP).any(1)) * WARP // self.group_lanes
        self.sectors[kind, buffer].append((sectors + (groups << 40)[:, None])[is_new_sector])

    def shared_access(self, words: Array, mask: Array) -> None:
        """Banks serve 8-byte accesses by half warps, and 16-byte accesses by quarters."""
        for start in range(0, len(words), 4):
            part = words[start : start + 4]
            rows, is_new = distinct(by_rows(part, mask, WARP // (1, 2, 4, 4)[len(part) - 1]))
            slots = (rows % BANKS + BANKS * np.arange(len(rows))[:, None])[is_new]
            depths = np.bincount(slots, minlength=BANKS * len(rows)).reshape(-1, BANKS)
            self.instructions("shared", int(mask.reshape(-1, WARP).any(1).sum()))
            self.sums["passes"] += int(depths.max(1).sum())
            self.sums["least passes"] += len(rows)

    def totals(self) -> dict[str, int]:
        sectors = sum(np.unique(np.concatenate(parts)).size for parts in self.sectors.values())
        return {**self.sums, "traffic": 4 * SECTOR * sectors}
