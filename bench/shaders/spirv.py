"""From a compute shader's source to its optimised SPIR-V: one function, as blocks in order."""

from __future__ import annotations

import functools
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field

from shaders import ShaderError

TOOLS = (
    "glslangValidator -G --aml --amb shader.comp -o plain.spv",
    "spirv-opt --target-env=opengl4.5 -O plain.spv -o optimised.spv",
    "spirv-dis --raw-id --no-header optimised.spv",
)


@dataclass
class Instruction:
    name: str  # without "Op"; an extended instruction has its own
    result: str  # an id such as "%7", or ""
    type: str  # of the result
    operands: list[str]

    @functools.cached_property
    def ids(self) -> list[str]:
        return [operand for operand in self.operands if operand[0] == "%"]


@dataclass
class Block:
    phis: list[Instruction] = field(default_factory=list)
    body: list[Instruction] = field(default_factory=list)
    merges: list[str] = field(default_factory=list)  # the merge block, then a loop's continue block
    end: Instruction = field(default_factory=lambda: Instruction("Unreachable", "", "", []))

    @property
    def targets(self) -> list[str]:
        return self.end.ids if self.end.name == "Branch" else self.end.ids[1:]


def parse_line(line: str) -> Instruction:
    words = line.split()
    result, (name, *operands) = (words[0], words[2:]) if words[0][0] == "%" else ("", words)
    is_typed = result and not name.startswith(("OpType", "OpLabel", "OpExtInstImport"))
    kind = operands.pop(0) if is_typed else ""
    if name == "OpExtInst":
        return Instruction(operands[1], result, kind, operands[2:])
    return Instruction(name.removeprefix("Op"), result, kind, operands)


class Module:
    """Sizes and offsets are in 32-bit words."""

    def __init__(self, assembly: str) -> None:
        self.definitions: dict[str, Instruction] = {}
        self.globals: list[Instruction] = []
        self.notes: dict[str, dict[str, str]] = defaultdict(dict)  # decorations, and the "Name"
        self.group_shape = [1, 1, 1]
        blocks: dict[str, Block] = {}
        block = None
        for instruction in map(parse_line, assembly.strip().splitlines()):
            self.definitions[instruction.result] = instruction
            name = instruction.name
            if name == "Label":
                block = blocks[instruction.result] = Block()
            elif block is None:
                self.declare(instruction)
            elif name in ("SelectionMerge", "LoopMerge"):
                block.merges = instruction.ids
            elif name in ("Branch", "BranchConditional", "Switch", "Return", "Unreachable"):
                block.end = instruction
            elif name != "FunctionEnd":
                (block.phis if name == "Phi" else block.body).append(instruction)
        self.blocks = structured_order(blocks)
        self.sizes: dict[str, int] = {}

    def declare(self, instruction: Instruction) -> None:
        name, operands = instruction.name, instruction.operands
        if name == "Name":
            self.notes[operands[0]]["Name"] = operands[1].strip('"')
        elif name == "Decorate":
            self.notes[operands[0]][operands[1]] = operands[-1]
        elif name == "MemberDecorate":
            self.notes[f"{operands[0]}.{operands[1]}"][operands[2]] = operands[-1]
        elif name == "ExecutionMode" and operands[1] == "LocalSize":
            self.group_shape = list(map(int, operands[2:]))
        elif instruction.type and name != "Function":
            self.globals.append(instruction)

    def integer(self, constant: str) -> int:
        return int(self.definitions[constant].operands[0])

    def pointee(self, pointer: str) -> str:
        """The type that this value points to."""
        return self.definitions[self.definitions[pointer].type].operands[1]

    def size(self, kind: str) -> int:
        if kind not in self.sizes:
            name, operands = self.definitions[kind].name, self.definitions[kind].operands
            if name == "TypeVector":
                self.sizes[kind] = int(operands[1])
            elif name == "TypeArray":
                self.sizes[kind] = self.stride(kind) * self.integer(operands[1])
            elif name == "TypeStruct":
                self.sizes[kind] = sum(map(self.size, operands))
            elif name in ("TypeBool", "TypeInt", "TypeFloat"):
                self.sizes[kind] = 1
            else:
                raise ShaderError(f"the interpreter knows no size for Op{name}")
        return self.sizes[kind]

    def stride(self, kind: str) -> int:
        """Of an array or a vector."""
        stated = int(self.notes[kind].get("ArrayStride", 0)) // 4
        return stated or self.size(self.definitions[kind].operands[0])

    def member(self, kind: str, index: int) -> tuple[str, int]:
        """The type and the offset of a part of a composite."""
        parts = self.definitions[kind].operands
        if self.definitions[kind].name != "TypeStruct":
            return parts[0], index * self.stride(kind)
        stated = self.notes[f"{kind}.{index}"].get("Offset")
        return parts[index], int(stated) // 4 if stated else sum(map(self.size, parts[:index]))


def structured_order(blocks: dict[str, Block]) -> dict[str, Block]:
    """Each merge block comes after all of its construct, and a continue block after the body."""
    finished: list[str] = []
    seen = set()
    stack = [(next(iter(blocks)), False)]
    while stack:
        label, is_finished = stack.pop()
        if is_finished:
            finished.append(label)
        elif label not in seen:
            seen.add(label)
            later = [*blocks[label].merges, *blocks[label].targets]
            stack += [(label, True), *((target, False) for target in reversed(later))]
    return {label: blocks[label] for label in reversed(finished)}


@functools.lru_cache(16)
def compile_shader(source: str) -> Module:
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/shader.comp", "w") as file:
            file.write(source)
        for tool in TOOLS:
            done = subprocess.run(tool.split(), cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise ShaderError(f"{tool.split()[0]}: {done.stdout}{done.stderr}")
    return Module(done.stdout)
