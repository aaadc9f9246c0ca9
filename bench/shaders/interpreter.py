"""Runs work groups of a compute shader in lockstep, with a mask of the active invocations.

The earliest block at which any invocation waits runs next. So invocations that part meet again at
the merge block, as on a GPU, and a barrier needs no work."""

from __future__ import annotations

import functools
import math
import random
from collections import defaultdict

import numpy as np

from native import Array
from shaders import ShaderError
from shaders.counts import WARP, Counts
from shaders.folding import known_values, threaded_flags
from shaders.memory import Buffer, Dispatch
from shaders.operations import OPERATIONS, RENAMINGS, joined
from shaders.spirv import Block, Instruction, Module, compile_shader

LANES_AT_ONCE = 16384
LEAST_SAMPLE = 16  # work groups of a dispatch


def column(*words: int) -> Array:
    return np.array([[word & 0xFFFFFFFF] for word in words], np.uint32)


def coordinates(index: Array, shape: tuple[int, ...] | list[int]) -> Array:
    return np.array(np.unravel_index(index, shape, "F"), np.uint32)


class Program:
    """What every run of a module shares."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.known = known_values(module)
        self.free_conditions = self.known | threaded_flags(module)
        self.order = {label: place for place, label in enumerate(module.blocks)}
        self.lasting = set()  # the ids that are used beyond the body of their block
        for block in module.blocks.values():
            own = {instruction.result for instruction in block.body}
            self.lasting |= {id for i in block.body for id in i.ids if id not in own}
            self.lasting |= {id for i in (*block.phis, block.end) for id in i.ids}
        self.last_users = {id: i for b in module.blocks.values() for i in b.body for id in i.ids}


class Run:
    """A pointer's value is its offset in words into its variable."""

    def __init__(self, program: Program, dispatch: Dispatch, groups: Array) -> None:
        self.program, self.module, self.dispatch = program, program.module, dispatch
        size = math.prod(self.module.group_shape)
        padded = -(-size // WARP) * WARP
        self.lanes = np.arange(len(groups) * padded)
        self.group_of_lane, index = np.divmod(self.lanes, padded)
        local = coordinates(index % size, self.module.group_shape)
        group = coordinates(groups[self.group_of_lane], dispatch.groups)
        self.built_ins = {
            "LocalInvocationId": local,
            "LocalInvocationIndex": index[None].astype(np.uint32),
            "WorkgroupId": group,
            "GlobalInvocationId": group * column(*self.module.group_shape) + local,
            "NumWorkgroups": column(*dispatch.groups),
        }
        self.counts = Counts(padded)
        self.values: dict[str, Array] = {}
        self.variables: dict[str, str] = {}  # that each pointer or image comes from
        self.storage: dict[str, Array] = {}  # with a column for each invocation, or each group
        self.mask, self.warps = index < size, 0
        self.waiting = {next(iter(self.module.blocks)): self.mask}

    def finish(self) -> dict[str, int]:
        for instruction in self.module.globals:
            self.execute(instruction)
        while self.waiting:
            label = min(self.waiting, key=self.program.order.__getitem__)
            self.mask = self.waiting.pop(label)
            self.warps = int(self.mask.reshape(-1, WARP).any(1).sum())
            block = self.module.blocks[label]
            for instruction in block.body:
                self.execute(instruction)
                for id in instruction.ids:
                    if (
                        self.program.last_users[id] is instruction
                        and id not in self.program.lasting
                    ):
                        self.values.pop(id, None)
            self.leave(label, block)
        return self.counts.totals()

    def assign(self, result: str, value: Array, mask: Array) -> None:
        old = self.values.get(result)
        self.values[result] = value if old is None or mask.all() else np.where(mask, value, old)

    def leave(self, label: str, block: Block) -> None:
        for target, mask in self.ways(block.end):
            if not mask.any():
                continue
            arrivals = [
                (phi.result, self.values[phi.operands[phi.operands.index(label) - 1]])
                for phi in self.module.blocks[target].phis
            ]
            for result, value in arrivals:
                self.assign(result, value, mask)
            self.waiting[target] = mask | self.waiting.get(target, False)

    def ways(self, end: Instruction) -> list[tuple[str, Array]]:
        if end.name == "Unreachable":
            raise ShaderError("an invocation reached OpUnreachable")
        if end.name in ("Return", "Branch"):
            return [(target, self.mask) for target in end.ids]
        selector, first, *rest = end.operands
        if rest and selector not in self.program.free_conditions:
            self.counts.instructions("branches", self.warps)
        cases = ["0", rest[0]] if end.name == "BranchConditional" else rest
        ways, others = [], self.mask
        for literal, target in zip(cases[::2], cases[1::2], strict=True):
            chosen = self.mask & (self.values[selector] == column(int(literal)))[0]
            ways.append((target, chosen))
            others = others & ~chosen
        return [*ways, (first, others)]

    def execute(self, instruction: Instruction) -> None:
        name, result = instruction.name, instruction.result
        if name in OPERATIONS or name in RENAMINGS:
            operation = OPERATIONS.get(name) or RENAMINGS[name]
            value = operation(*(self.values[id] for id in instruction.ids))
            if name in OPERATIONS:
                self.count_arithmetic(result, len(value))
        elif method := getattr(self, "op_" + name, None):
            value = method(instruction, *instruction.operands)
        else:
            raise ShaderError(f"the interpreter does not know the instruction {name}")
        if value is not None:
            self.assign(result, value.astype(np.uint32, copy=False), self.mask)

    def count_arithmetic(self, source: str, words: int) -> None:
        if source not in self.program.known:
            self.counts.instructions("arithmetic", self.warps * words)

    def op_Constant(self, instruction: Instruction, literal: str) -> Array:
        if self.module.definitions[instruction.type].name == "TypeFloat":
            return np.array([[float(literal)]], np.float32).view(np.uint32)
        return column(int(literal))

    def op_ConstantTrue(self, instruction: Instruction) -> Array:
        return column(1)

    def op_ConstantNull(self, instruction: Instruction) -> Array:
        return np.zeros((self.module.size(instruction.type), 1), np.uint32)

    op_ConstantFalse = op_Undef = op_ConstantNull

    def op_ControlBarrier(self, instruction: Instruction, *scopes: str) -> None:
        pass

    op_MemoryBarrier = op_ControlBarrier

    def part(self, composite: str, path: tuple[str, ...]) -> slice:
        kind, start = self.module.definitions[composite].type, 0
        for index in path:
            kind, offset = self.module.member(kind, int(index))
            start += offset
        return slice(start, start + self.module.size(kind))

    def op_CompositeExtract(self, instruction: Instruction, whole: str, *path: str) -> Array:
        return self.values[whole][self.part(whole, path)]

    def op_CompositeInsert(
        self, instruction: Instruction, new: str, whole: str, *path: str
    ) -> Array:
        old, part = self.values[whole], self.part(whole, path)
        return joined(old[: part.start], self.values[new], old[part.stop :])

    def op_VectorShuffle(self, instruction: Instruction, a: str, b: str, *picks: str) -> Array:
        both = joined(self.values[a], self.values[b])
        return both[[int(pick) % len(both) for pick in picks]]  # the greatest means undefined

    def op_Variable(self, instruction: Instruction, space: str, initial: str = "") -> Array:
        variable = self.variables[instruction.result] = instruction.result
        notes = self.module.notes[variable]
        if space == "Input":
            self.storage[variable] = self.built_ins[notes["BuiltIn"]]
        elif space == "UniformConstant" and notes["Name"] in self.dispatch.uniforms:
            self.storage[variable] = self.dispatch.uniforms[notes["Name"]][:, None]
        elif space in ("Function", "Private", "Workgroup"):
            owners = self.group_of_lane if space == "Workgroup" else self.lanes
            shape = self.module.size(self.module.pointee(variable)), owners[-1] + 1
            self.storage[variable] = np.zeros(shape, np.uint32)
            if initial:
                self.storage[variable][:] = self.values[initial]
        return column(0)

    def op_AccessChain(self, instruction: Instruction, base: str, *path: str) -> Array:
        self.variables[instruction.result] = self.variables[base]
        kind, offset = self.module.pointee(base), self.values[base].astype(np.int64)
        for index in path:
            if self.module.definitions[kind].name == "TypeStruct":
                kind, start = self.module.member(kind, self.module.integer(index))
                offset = offset + start
            else:
                kind, stride = self.module.member(kind, 1)
                offset = offset + self.values[index].astype(np.int64) * stride
        return np.minimum(offset, 0xFFFFFFFF)

    def words(self, pointer: str, limit: int) -> Array:
        """Those that each invocation reaches; or the first few, if it is not active."""
        size = self.module.size(self.module.pointee(pointer))
        words = np.where(self.mask, self.values[pointer], 0) + np.arange(size)[:, None]
        if words[-1].max() >= limit:
            notes = self.module.notes[self.variables[pointer]]
            name = f"binding {notes['Binding']}" if "Binding" in notes else notes.get("Name")
            raise ShaderError(f"word {words.max()} is beyond the {limit} of {name or 'an array'}")
        return words

    def access(self, pointer: str, stored: Array | None) -> Array | None:
        """A load, if nothing is `stored`."""
        variable = self.variables[pointer]
        space = self.module.definitions[variable].operands[0]
        if space in ("Uniform", "StorageBuffer"):
            return self.access_buffer(pointer, stored)
        storage = self.storage[variable]
        words = self.words(pointer, len(storage))
        owners = self.group_of_lane if space == "Workgroup" else self.lanes % storage.shape[1]
        if space == "Workgroup":
            self.counts.shared_access(words, self.mask)
        else:
            self.count_arithmetic(pointer, len(words))
        if stored is None:
            loaded: Array = storage[words, owners]
            return loaded
        storage[words[:, self.mask], owners[self.mask]] = self.active(stored)
        return None

    def buffer_words(self, pointer: str) -> tuple[Buffer, Array]:
        binding = self.dispatch.bindings[int(self.module.notes[self.variables[pointer]]["Binding"])]
        return binding.buffer, self.words(pointer, binding.size // 4) + binding.offset // 4

    def access_buffer(self, pointer: str, stored: Array | None) -> Array | None:
        buffer, words = self.buffer_words(pointer)
        kind = "load" if stored is None else "store"
        self.counts.buffer_access(kind, buffer.serial, words, self.mask)
        if stored is None:
            return buffer.load(words)
        buffer.store(words[:, self.mask], self.active(stored))
        return None

    def active(self, value: Array) -> Array:
        return value if value.shape[1] == 1 else value[:, self.mask]

    def op_Load(self, instruction: Instruction, pointer: str) -> Array | None:
        if self.module.definitions[instruction.type].name == "TypeSampledImage":
            self.op_Image(instruction, pointer)
            return None
        return self.access(pointer, None)

    def op_Store(self, instruction: Instruction, pointer: str, value: str) -> None:
        self.access(pointer, self.values[value])

    def atomically(self, operation: np.ufunc, pointer: str, value: str) -> None:
        """On a buffer. It counts as a store, and its result is never used."""
        buffer, words = self.buffer_words(pointer)
        self.counts.buffer_access("store", buffer.serial, words, self.mask)
        buffer.combine(operation, words[:, self.mask], self.active(self.values[value]))

    def op_AtomicAnd(self, instruction: Instruction, pointer: str, *operands: str) -> None:
        self.atomically(np.bitwise_and, pointer, operands[-1])

    def op_AtomicOr(self, instruction: Instruction, pointer: str, *operands: str) -> None:
        self.atomically(np.bitwise_or, pointer, operands[-1])

    def op_Image(self, instruction: Instruction, source: str) -> None:
        self.variables[instruction.result] = self.variables[source]

    def op_ImageFetch(self, instruction: Instruction, image: str, place: str, *lod: str) -> Array:
        name = self.module.notes[self.variables[image]]["Name"]
        texels = self.dispatch.textures[name]
        x, y, layer = np.where(self.mask, joined(self.values[place], column(0))[:3], 0)
        if layer.max() >= len(texels) or y.max() >= texels.shape[1] or x.max() >= texels.shape[2]:
            raise ShaderError(f"a texel is beyond {name}")
        self.counts.instructions("memory", self.warps)
        fetched: Array = texels[layer, y, x].T
        return fetched


@functools.lru_cache(16)
def program_of(source: str) -> Program:
    return Program(compile_shader(source))


def sample_groups(count: int, wanted: int, rng: random.Random) -> Array:
    """Multiples of the golden ratio from a random start. They spread evenly over the range, and
    fall in step with no row of tiles."""
    if wanted >= count:
        return np.arange(count)
    step = round(count * (math.sqrt(5) - 1) / 2)
    while math.gcd(step, count) > 1:
        step += 1
    return (rng.randrange(count) + step * np.arange(wanted)) % count


def run(dispatches: list[Dispatch], sample: int, seed: int = 0) -> dict[str, float]:
    """The counts of all work groups, estimated from about `sample` of them."""
    totals: dict[str, float] = defaultdict(float)
    rng = random.Random(seed)
    everything = sum(math.prod(dispatch.groups) for dispatch in dispatches)
    for dispatch in dispatches:
        program, count = program_of(dispatch.source), math.prod(dispatch.groups)
        groups = sample_groups(count, max(LEAST_SAMPLE, sample * count // everything), rng)
        at_once = LANES_AT_ONCE // max(math.prod(program.module.group_shape), WARP)
        for start in range(0, len(groups), at_once):
            with np.errstate(all="ignore"):  # in invocations that are not active
                found = Run(program, dispatch, groups[start : start + at_once]).finish()
            for name, value in found.items():
                totals[name] += value * count / len(groups)
        for binding in dispatch.bindings.values():
            if races := binding.buffer.end_dispatch():
                raise ShaderError(f"two invocations write word {races[0]} of a buffer")
    return totals
