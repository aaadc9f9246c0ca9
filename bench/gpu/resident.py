"""A job with its tensors on the device."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

import gles
from native import Array, Call

WAYS = {
    "compute": ("gles", gles.BUFFER),
    "packed": ("gles-fragment", gles.PACKED),
    "unpacked": ("gles-fragment", gles.TEXTURE),
}


class WrongBitsError(Exception):
    """The device and NumPy disagree."""


def ways_of(device: gles.Gles) -> list[str]:
    return [way for way in WAYS if device.has_compute or way != "compute"]


def as_bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


@contextmanager
def checked_job(
    device: gles.Gles,
    way: str,
    text: str,
    inputs: dict[str, Array],
    expected: list[Array],
    normalise: Callable[[Array], Array] = np.asarray,
) -> Iterator[Call]:
    """Runs the job once and compares its bits. Gives a call that queues it again."""
    native, (backend, memory) = device.native, WAYS[way]
    specs = {name: {"dtype": x.dtype, "shape": x.shape} for name, x in inputs.items()}
    arrays = [np.asarray(x, order="C") for x in inputs.values()]
    # Every bit starts out wrong, so that a byte that is not written shows.
    results = [np.ndarray(y.shape, y.dtype, ~as_bytes(y)) for y in expected]
    with (
        device.plan(text, specs, backend) as plan,
        device.tensors(native.operands(plan, "input"), memory) as sources,
        device.tensors(native.operands(plan, "output"), memory) as outputs,
    ):
        for tensor, array in zip([*sources, *outputs], arrays + results, strict=True):
            device.transfer(tensor, array)  # which refuses another type or shape
        device.run(plan, sources, outputs)
        for index, (got, wanted) in enumerate(zip(results, expected, strict=True)):
            device.transfer(got, outputs[index])
            if (wrong := as_bytes(normalise(got)) != as_bytes(normalise(wanted))).any():
                raise WrongBitsError(
                    f"output {index} differs from NumPy's in {np.count_nonzero(wrong)} of"
                    f" {wrong.size} bytes, from byte {wrong.argmax()}"
                )
        yield partial(device.run, plan, sources, outputs)
