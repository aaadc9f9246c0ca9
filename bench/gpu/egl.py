"""What EGL's drivers say of themselves, which the library does not pass on."""

from __future__ import annotations

import ctypes as c
import os
from collections.abc import Iterator
from typing import Any

LIBRARY = os.environ.get("RESTRIDE_GL_LIBRARY") or "libEGL.so.1"
MAX_DEVICES = 64
EGL_NONE = 0x3038
EGL_CONTEXT_MAJOR_VERSION = 0x3098
EGL_PLATFORM_DEVICE_EXT = 0x313F
EGL_PLATFORM_SURFACELESS_MESA = 0x31DD
GL_VENDOR, GL_RENDERER, GL_VERSION = 0x1F00, 0x1F01, 0x1F02


def function(egl: c.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    """One that the drivers lack returns None."""
    egl.eglGetProcAddress.restype = c.c_void_p
    address = egl.eglGetProcAddress(name.encode())
    return c.CFUNCTYPE(result, *parameters)(address) if address else lambda *arguments: None


def displays(egl: c.CDLL) -> Iterator[c.c_void_p]:
    devices, count = (c.c_void_p * MAX_DEVICES)(), c.c_int(0)
    query = function(egl, "eglQueryDevicesEXT", c.c_uint, c.c_int, c.c_void_p, c.c_void_p)
    query(MAX_DEVICES, devices, c.byref(count))
    get = function(egl, "eglGetPlatformDisplayEXT", c.c_void_p, c.c_uint, c.c_void_p, c.c_void_p)
    for device in devices[: count.value]:
        yield c.c_void_p(get(EGL_PLATFORM_DEVICE_EXT, device, None))
    yield c.c_void_p(get(EGL_PLATFORM_SURFACELESS_MESA, None, None))


def driver_version(description: str) -> str:
    """Of the device whose renderer is named in `description`."""
    try:
        egl = c.CDLL(LIBRARY)
    except OSError:
        return "unknown"
    egl.eglCreateContext.restype = c.c_void_p
    get_string = function(egl, "glGetString", c.c_char_p, c.c_uint)
    wanted = (c.c_int * 3)(EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE)
    for display in displays(egl):
        if not egl.eglInitialize(display, None, None):
            continue
        context = c.c_void_p(egl.eglCreateContext(display, None, None, wanted))
        if not context or not egl.eglMakeCurrent(display, None, None, context):
            continue
        strings = [
            (get_string(name) or b"?").decode() for name in (GL_VENDOR, GL_RENDERER, GL_VERSION)
        ]
        egl.eglMakeCurrent(display, None, None, None)
        egl.eglDestroyContext(display, context)
        if strings[1][:100] in description:
            return f"{strings[2]}, by {strings[0]}"
    return "unknown"
