"""The files that the commands in the manual read."""

import subprocess
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch


def noise(dtype, *shape):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


def save_image(path, array):
    np.save("image.npy", array)
    subprocess.run(["restride", "run", "x", "image.npy", "-o", path], check=True)


def write_all():
    """Into the current folder."""
    np.save("images.npy", noise("u1", 8, 224, 224, 3))
    np.save("volume.npy", noise("u2", 100, 120, 140))
    save_image("photo.png", noise("u1", 480, 640, 3))
    Path("slices").mkdir()
    for i in range(1, 13):
        save_image(f"slices/s{i}.tif", noise("u2", 256, 256))
    Path("scan.bin").write_bytes(bytes(512) + noise(">u2", 64, 128, 128).tobytes())
    Path("frame.nv12").write_bytes(noise("u1", 720, 640).tobytes())

    layer = {"weight": torch.ones(2, 3), "bias": torch.ones(2)}
    torch.save(layer, "model.pt")
    optimizer = {"state": {0: {"exp_avg": torch.ones(2, 3)}}, "param_groups": [{"lr": 0.1}]}
    torch.save({"model": layer, "optimizer": optimizer, "epoch": 7}, "last.pt")
    shapes = {"q_proj": (48, 48), "k_proj": (16, 48), "v_proj": (16, 48), "o_proj": (48, 48)}
    shapes |= {"up_proj": (96, 48), "down_proj": (48, 96), "conv": (8, 3, 3, 3)}
    model = {f"model.0.{name}.weight": noise("f4", *shape) for name, shape in shapes.items()}
    safetensors.numpy.save_file(model, "model.safetensors")
