"""What a driver's compiler works out before a shader runs, and spirv-opt does not."""

from __future__ import annotations

from shaders.spirv import Module


def known_values(module: Module) -> set[str]:
    """The ids that are constants once every loop with a fixed count is unrolled."""
    blocks = module.blocks.values()
    loops = [block for block in blocks if len(block.merges) == 2]
    inputs = {i.result: i.ids for block in blocks for i in block.body if i.result}
    for loop in loops:
        inputs |= {phi.result: phi.operands[::2] for phi in loop.phis}
    loaded = {i.result for block in blocks for i in block.body if i.name == "Load"}
    known = {i.result for i in module.globals} | inputs.keys() - loaded
    while True:
        unknown = {result for result, ids in inputs.items() if not known.issuperset(ids)}
        exits = {
            target
            for block in blocks
            if block.end.name == "BranchConditional" and block.end.ids[0] in known
            for target in block.targets
        }
        unknown |= {
            phi.result for loop in loops if loop.merges[0] not in exits for phi in loop.phis
        }
        if known.isdisjoint(unknown):
            return known
        known -= unknown


def threaded_flags(module: Module) -> set[str]:
    """The ids that only tell which way an invocation came, as those that inlining adds for an early
    return. A branch on one becomes part of the branch before it."""
    return {
        phi.result
        for block in module.blocks.values()
        for phi in block.phis
        if len(block.merges) < 2
        and all(
            module.definitions[value].name in ("ConstantTrue", "ConstantFalse")
            for value in phi.operands[::2]
        )
    }
