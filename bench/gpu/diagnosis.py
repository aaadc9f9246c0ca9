"""Why a Linux machine offers no GPU through EGL."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Iterator
from pathlib import Path

from gpu import egl

FILES_VARIABLE = "__EGL_VENDOR_LIBRARY_FILENAMES"
FOLDERS_VARIABLE = "__EGL_VENDOR_LIBRARY_DIRS"
FOLDERS = "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d"
NVIDIA_LIBRARY = "libEGL_nvidia.so.0"
NVIDIA_MOUNT = Path("/usr/local/nvidia/share/glvnd/egl_vendor.d")  # in many containers


def load_error(library: str) -> str:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        return str(error)
    return ""


def icd_files() -> tuple[list[Path], str]:
    """Those that libglvnd reads, and where it looks for them."""
    if (names := os.environ.get(FILES_VARIABLE)) is not None:
        files = [Path(name) for name in names.split(":") if os.path.isfile(name)]
        return files, f"{FILES_VARIABLE}={names}"
    folders = os.environ.get(FOLDERS_VARIABLE, FOLDERS).split(":")
    return [f for folder in folders for f in Path(folder).glob("*.json")], " or ".join(folders)


def missing_drivers(has_nvidia: bool) -> Iterator[str]:
    files, place = icd_files()
    if not files:
        yield f"No vendor's driver is registered with libEGL: there is no ICD file at {place}."
    libraries = []
    for file in files:
        try:
            libraries.append(str(json.loads(file.read_text())["ICD"]["library_path"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            yield f"The ICD file {file} cannot be read: {error!r}."
            continue
        if problem := load_error(libraries[-1]):
            yield f"The driver that the ICD file {file} names cannot be loaded: {problem}."
    if not has_nvidia or any("nvidia" in library for library in libraries):
        return
    if unused := next(NVIDIA_MOUNT.glob("*.json"), None):
        yield f"libEGL does not see NVIDIA's ICD file. Set {FILES_VARIABLE}={unused}."
    elif load_error(NVIDIA_LIBRARY):
        yield (
            f"There is an NVIDIA GPU, but not the driver's graphics part, {NVIDIA_LIBRARY}."
            " Install it, or start the container with NVIDIA_DRIVER_CAPABILITIES=all."
        )
    else:
        text = json.dumps({"file_format_version": "1.0.0", "ICD": {"library_path": NVIDIA_LIBRARY}})
        yield f"NVIDIA's driver has no ICD file. Put `{text}` in one, and set {FILES_VARIABLE}."


def missing(devices: Path = Path("/dev")) -> Iterator[str]:
    if problem := load_error(egl.LIBRARY):
        yield f"There is no libEGL: {problem}. On Debian and Ubuntu, it is in the package libegl1."
    nvidia = sorted(devices.glob("nvidia[0-9]*"))
    nodes = [*sorted(devices.glob("dri/renderD*")), *nvidia]
    yield from missing_drivers(bool(nvidia))
    if not nodes:
        yield f"The kernel shows no GPU: there is no {devices}/dri/renderD* or {devices}/nvidia0."
    for node in nodes:
        if not os.access(node, os.R_OK | os.W_OK):
            yield f"This user has no permission on {node}. Join its group, often render or video."
    if os.environ.get("LIBGL_ALWAYS_SOFTWARE", "0") not in ("", "0", "false"):
        yield "LIBGL_ALWAYS_SOFTWARE is set, so Mesa leaves the GPU alone."
