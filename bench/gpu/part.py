"""One part of the report, as a process that may crash or be stopped: python -m gpu.part."""

from __future__ import annotations

import sys
from pathlib import Path

import gles
from gpu import diagnosis, egl, exactness, race, rivals
from gpu.journal import Journal
from native import Native


def describe(native: Native, journal: Journal, allows_software: bool) -> None:
    try:
        device = gles.Gles(native)
    except gles.DeviceError as error:
        problem = f"No device opens. The library says: {error}."
    else:
        if allows_software or not device.is_software:
            driver = egl.driver_version(device.description)
            facts = {"description": device.description, "is_software": device.is_software}
            journal.add("device", {**facts, "driver": driver})
            if not device.has_compute:
                journal.add("failure", "The device has OpenGL ES 3.0 only, and `gles` needs 3.1.")
            return
        problem = f"EGL offers only a software renderer: {device.description.split(';')[0]}."
    for text in problem, *diagnosis.missing():
        journal.add("failure", text)


def main(name: str, path: str, seconds: str) -> None:
    journal = Journal(Path(path), float(seconds))
    entries = journal.read()
    (options,) = entries["options"]
    if name == "rivals":
        cases = [row["case"] for row in entries["row"]]
        rivals.run(cases, entries["device"][0]["is_software"], journal)
        return
    native = Native(Path(options["build"]))
    if name == "device":
        describe(native, journal, options["software"])
    elif name == "exactness":
        exactness.run(gles.Gles(native), journal)
    else:
        race.run(gles.Gles(native), journal, options["match"])


if __name__ == "__main__":
    main(*sys.argv[1:])
