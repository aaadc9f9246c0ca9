"""A stand-in for an OpenGL ES 3.1 driver, which records dispatches and runs none."""

from __future__ import annotations

import ctypes as c
import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from native import Array
from shaders.memory import Binding, Buffer, Dispatch

# As llvmpipe's, so that `restride explain` shows the same shaders on a machine with no GPU.
LIMITS = {
    0x0D33: 16384,  # GL_MAX_TEXTURE_SIZE
    0x0D3A: 16384,  # GL_MAX_VIEWPORT_DIMS
    0x8262: 32768,  # GL_MAX_COMPUTE_SHARED_MEMORY_SIZE
    0x8872: 32,  # GL_MAX_TEXTURE_IMAGE_UNITS
    0x88FF: 2048,  # GL_MAX_ARRAY_TEXTURE_LAYERS
    0x90DB: 16,  # GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS
    0x90DD: 80,  # GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS
    0x90DE: 1 << 27,  # GL_MAX_SHADER_STORAGE_BLOCK_SIZE
    0x90DF: 16,  # GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT
    0x90EB: 1024,  # GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS
    0x91BC: 32,  # GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS
    0x91BE: 65535,  # GL_MAX_COMPUTE_WORK_GROUP_COUNT
    0x91BF: 1024,  # GL_MAX_COMPUTE_WORK_GROUP_SIZE
}
STRINGS = {0x1F01: b"recorder", 0x1F02: b"OpenGL ES 3.1"}  # GL_RENDERER and GL_VERSION
CHANNELS = {0x8D94: 1, 0x8228: 2, 0x8D99: 4}  # GL_RED_INTEGER, GL_RG_INTEGER and GL_RGBA_INTEGER
CHANNEL_TYPES = {0x1401: c.c_uint8, 0x1403: c.c_uint16, 0x1405: c.c_uint32}
GL_MAX_VIEWPORT_DIMS = 0x0D3A
GL_TEXTURE0 = 0x84C0
GL_INVALID_OPERATION = 0x0502

# The letters of a signature: a 32-bit integer, or a pointer or a size.
PARAMETERS = {"i": c.c_int, "p": c.c_ssize_t}


def takes(signature: str) -> Callable[[Any], Any]:
    def mark(method: Any) -> Any:
        method.parameters = [PARAMETERS[letter] for letter in signature]
        return method

    return mark


def array_at(address: int, kind: Any, count: int) -> Array:
    return np.frombuffer((kind * count).from_address(address), kind)


class RecordingDriver:
    """A GL function that is not a method here does nothing, and returns 0."""

    def __init__(self) -> None:
        self.dispatches: list[Dispatch] = []
        self.buffers: dict[int, Buffer] = {}
        self.error = 0
        self.names = itertools.count(1)
        self.functions: dict[bytes, Any] = {}
        self.strings = {name: c.create_string_buffer(text) for name, text in STRINGS.items()}
        self.sources: dict[int, str] = {}  # of shaders and of programs
        self.locations: dict[int, str] = {}
        self.uniforms: dict[int, dict[str, Array]] = defaultdict(dict)
        self.samplers: dict[int, dict[str, int]] = defaultdict(dict)
        self.textures: dict[int, Array] = {}
        self.bound_buffers: dict[int, int] = {}
        self.bound_textures: dict[int, int] = {}
        self.bindings: dict[int, Binding] = {}
        self.program = self.unit = self.cleared = 0

    def get_function(self, name: bytes) -> int | None:
        method = getattr(self, name.decode(), lambda: 0)

        def call(*arguments: int) -> int:
            try:
                return method(*arguments) or 0
            except Exception:  # ctypes only prints it, so the library is told too
                self.error = GL_INVALID_OPERATION
                raise

        signature = c.CFUNCTYPE(c.c_ssize_t, *getattr(method, "parameters", ()))
        return c.cast(self.functions.setdefault(name, signature(call)), c.c_void_p).value

    def glGetError(self) -> int:
        error, self.error = self.error, 0
        return error

    @takes("i")
    def glGetString(self, name: int) -> int:
        return c.addressof(self.strings.setdefault(name, c.create_string_buffer(1)))

    @takes("ip")
    def glGetIntegerv(self, name: int, out: int) -> None:
        array_at(out, c.c_int, 1 + (name == GL_MAX_VIEWPORT_DIMS))[:] = LIMITS.get(name, 0)

    @takes("ip")
    def glGetInteger64v(self, name: int, out: int) -> None:
        c.c_int64.from_address(out).value = LIMITS.get(name, 0)

    @takes("iip")
    def glGetInteger64i_v(self, name: int, index: int, out: int) -> None:
        self.glGetInteger64v(name, out)

    @takes("iip")
    def glGetIntegeri_v(self, name: int, index: int, out: int) -> None:
        self.glGetIntegerv(name, out)

    @takes("iip")
    def glClearBufferuiv(self, buffer: int, index: int, values: int) -> None:
        self.cleared = c.c_uint.from_address(values).value

    @takes("iiiiiip")
    def glReadPixels(self, *arguments: int) -> None:
        """Of the texel that the library clears to prove that its context works."""
        c.c_uint.from_address(arguments[-1]).value = self.cleared

    def glCreateShader(self) -> int:
        return next(self.names)

    glCreateProgram = glCreateShader

    @takes("ip")
    def glGenBuffers(self, count: int, out: int) -> None:
        array_at(out, c.c_uint, count)[:] = [next(self.names) for _ in range(count)]

    glGenTextures = glGenSamplers = glGenFramebuffers = glGenVertexArrays = glGenBuffers

    def glIsBuffer(self) -> int:
        return 1

    glUnmapBuffer = glIsBuffer

    @takes("iip")
    def glShaderSource(self, shader: int, count: int, texts: int) -> None:
        self.sources[shader] = b"".join((c.c_char_p * count).from_address(texts)).decode()

    @takes("ii")
    def glAttachShader(self, program: int, shader: int) -> None:
        self.sources[program] = self.sources[shader]

    @takes("iip")
    def glGetShaderiv(self, shader: int, status: int, out: int) -> None:
        c.c_int.from_address(out).value = 1

    glGetProgramiv = glGetShaderiv

    @takes("i")
    def glUseProgram(self, program: int) -> None:
        self.program = program

    @takes("ip")
    def glGetUniformLocation(self, program: int, name: int) -> int:
        location = next(self.names)
        self.locations[location] = c.string_at(name).decode()
        return location

    @takes("ii")
    def glUniform1i(self, location: int, unit: int) -> None:
        self.samplers[self.program][self.locations[location]] = unit

    @takes("iip")
    def glUniform4uiv(self, location: int, count: int, values: int) -> None:
        words = array_at(values, c.c_uint32, 4 * count).copy()
        self.uniforms[self.program][self.locations[location]] = words

    @takes("ii")
    def glBindBuffer(self, target: int, buffer: int) -> None:
        self.bound_buffers[target] = buffer

    @takes("ip")
    def glBufferData(self, target: int, size: int) -> None:
        self.buffers[self.bound_buffers[target]] = Buffer(size)

    @takes("iip")
    def glGetBufferParameteri64v(self, target: int, name: int, out: int) -> None:
        c.c_int64.from_address(out).value = self.buffers[self.bound_buffers[target]].size

    @takes("ip")
    def glMapBufferRange(self, target: int, offset: int) -> int:
        return int(self.buffers[self.bound_buffers[target]].as_bytes().ctypes.data) + offset

    @takes("ippp")
    def glBufferSubData(self, target: int, offset: int, size: int, data: int) -> None:
        c.memmove(self.glMapBufferRange(target, offset), data, size)

    @takes("iippp")
    def glCopyBufferSubData(self, src: int, dst: int, start: int, offset: int, size: int) -> None:
        self.glBufferSubData(dst, offset, size, self.glMapBufferRange(src, start))

    def glDrawArrays(self) -> None:
        raise NotImplementedError("only the work of compute shaders can be counted")

    @takes("iiipp")
    def glBindBufferRange(
        self, target: int, slot: int, buffer: int, offset: int, size: int
    ) -> None:
        self.bindings[slot] = Binding(self.buffers[buffer], offset, size)

    @takes("i")
    def glActiveTexture(self, unit: int) -> None:
        self.unit = unit - GL_TEXTURE0

    @takes("ii")
    def glBindTexture(self, target: int, texture: int) -> None:
        self.bound_textures[self.unit] = texture

    @takes("iiiiii")
    def glTexStorage3D(self, *arguments: int) -> None:
        width, height, layers = arguments[3:]
        texels = np.zeros((layers, height, width, 4), np.uint32)
        self.textures[self.bound_textures[self.unit]] = texels

    @takes("iiiii")
    def glTexStorage2D(self, *arguments: int) -> None:
        self.glTexStorage3D(*arguments, 1)

    @takes("iiiiiiiiiip")
    def glTexSubImage3D(self, *arguments: int) -> None:
        x, y, z, width, height, layers, layout, kind, data = arguments[2:]
        texels = self.textures[self.bound_textures[self.unit]]
        box = texels[z : z + layers, y : y + height, x : x + width, : CHANNELS[layout]]
        box[...] = array_at(data, CHANNEL_TYPES[kind], box.size).reshape(box.shape)

    @takes("iiiiiiiip")
    def glTexSubImage2D(self, *arguments: int) -> None:
        self.glTexSubImage3D(*arguments[:4], 0, *arguments[4:6], 1, *arguments[6:])

    @takes("iii")
    def glDispatchCompute(self, x: int, y: int, z: int) -> None:
        units = self.samplers[self.program].items()
        textures = {name: self.textures[self.bound_textures[unit]] for name, unit in units}
        state = dict(self.bindings), dict(self.uniforms[self.program]), textures
        self.dispatches.append(Dispatch(self.sources[self.program], (x, y, z), *state))
