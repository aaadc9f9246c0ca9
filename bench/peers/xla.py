"""Jitted JAX. XLA takes as many threads as the process has CPUs."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from native import Call
from tree import Node, as_slices
from workloads import Workload

VERSION = jax.__version__

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def index(x: Any, ranges: Any) -> Any:
    """By lax's own operations: indexing turns a step into a gather."""
    rising = as_slices([r[::-1] if r.step < 0 else r for r in ranges])
    x = jax.lax.slice(x, *zip(*((s.start, s.stop, s.step) for s in rising), strict=True))
    return jax.lax.rev(x, [axis for axis, r in enumerate(ranges) if r.step < 0])


def evaluate(results: list[Node], inputs: dict[str, Any]) -> list[Any]:
    @functools.cache
    def visit(node: Node) -> Any:
        kind, args, xs = node.kind, node.args, list(map(visit, node.operands))
        fill = {"constant_values": args[2]} if kind == "pad" and args[1] == "constant" else {}
        special: dict[str, Call] = {
            "input": lambda: inputs[args[0]],
            "constant": lambda: node.value,
            "index": lambda: index(xs[0], args),
            "transpose": lambda: xs[0].transpose(args),
            "reshape": lambda: xs[0].reshape(node.value.shape),
            "astype": lambda: xs[0].astype(node.value.dtype),
            "concatenate": lambda: jnp.concatenate(xs, *args),
            "pad": lambda: jnp.pad(xs[0], args[0], args[1], **fill),
        }
        return special[kind]() if kind in special else getattr(jnp, kind)(*xs, *args)

    return list(map(visit, results))


def forms(workload: Workload, threads: int) -> Iterator[Call]:
    inputs = jax.device_put(workload.inputs)
    outputs = [jnp.zeros(y.shape, y.dtype) for y in workload.outputs]
    compiled = (
        jax.jit(lambda xs, _: evaluate(workload.results, xs), donate_argnums=1, keep_unused=True)
        .lower(inputs, outputs)
        .compile()
    )

    def into_last_outputs() -> Any:
        outputs[:] = jax.block_until_ready(compiled(inputs, outputs))
        return outputs

    yield into_last_outputs
