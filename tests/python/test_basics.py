"""What must hold on every NumPy from 1.24, with no other package."""

import importlib.metadata
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import restride

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 5, 7, 3), np.uint8)


def assert_same(got, wanted):
    assert type(got) is np.ndarray
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes()


def test_it_is_installed_with_its_command_and_types(tmp_path):
    package = Path(restride.__file__).parent
    assert package.is_relative_to(sys.prefix)
    module, tag = "_core.pyd" if sys.platform == "win32" else "_core.abi3.so", "cp311-abi3"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        module = "_core" + sysconfig.get_config_var("EXT_SUFFIX")
        tag = "cp{0}-cp{0}t".format(sysconfig.get_config_var("py_version_nodot"))
    assert {"py.typed", "_core.pyi", module} <= {path.name for path in package.iterdir()}
    assert importlib.metadata.version("restride") == restride.__version__
    assert f"Tag: {tag}-" in importlib.metadata.distribution("restride").read_text("WHEEL")

    np.save(tmp_path / "x.npy", IMAGES)
    command = shutil.which("restride", path=sysconfig.get_path("scripts"))
    subprocess.run([command, "run", "x.T", "x.npy", "-o", "y.npy"], cwd=tmp_path, check=True)
    assert_same(np.load(tmp_path / "y.npy"), IMAGES.T)


def test_everything_public_is_documented():
    assert all(getattr(restride, name).__doc__ for name in restride.__all__)


def test_each_entry_point():
    def preprocess(x):
        y = np.pad(x[:, :, ::-1].astype(np.float32) / 255, ((0, 0), (1, 1), (0, 2), (0, 0)))
        y = np.round(y * 9) / 9
        y = np.clip(np.concatenate(np.split(y, 3, -1)[::-1], axis=-1), 0.25, None)
        return np.ascontiguousarray(np.transpose(np.reshape(y, (2, -1, 3)), (0, 2, 1)))

    assert_same(restride.fuse(preprocess)(IMAGES), preprocess(IMAGES))
    assert_same(restride.plan(preprocess, {"x": IMAGES})(IMAGES), preprocess(IMAGES))
    plan = restride.plan("transpose(x, (0, 3, 1, 2))", {"x": IMAGES}, backend="cpu", threads=None)
    assert_same(plan(IMAGES), IMAGES.transpose(0, 3, 1, 2))
    assert_same(restride.copy(IMAGES.T), IMAGES.T)
    assert_same(restride.flip(IMAGES, 1), IMAGES[:, ::-1])
    dates = IMAGES.astype("datetime64[s]")
    assert_same(restride.transpose(dates), dates.T)


def test_promotion_is_numpy_2s():
    halves = np.ones(3, np.float16)
    assert restride.fuse(lambda x: x * np.float32(2))(halves).dtype == np.float32
    assert restride.fuse(lambda x: np.array(2.0) * x)(halves).dtype == np.float64
    assert restride.fuse(lambda x: x * 1e3)(halves).dtype == np.float16
    with pytest.raises(OverflowError, match="300 is out of range for uint8"):
        restride.fuse(lambda x: x + 300)(IMAGES)


def test_an_axis_error_is_numpys():
    with pytest.raises(getattr(np, "exceptions", np).AxisError, match="flip: axis 4 is out of"):
        restride.flip(IMAGES, 4)


def test_none_keeps_its_references():
    """Before Python 3.12, None can be freed."""
    fused = restride.fuse(np.flip)
    before = sys.getrefcount(None)
    for _ in range(1000):
        fused.cache_clear()
        restride._core.forget_plans()
    assert abs(sys.getrefcount(None) - before) < 100


def test_a_method_that_this_numpy_may_lack():
    assert_same(restride.fuse(lambda x: x.mT)(IMAGES), IMAGES.swapaxes(2, 3))


def test_tables_and_shapes_that_change():
    table = np.arange(256, dtype="f4")[::-1]

    def function(x, top):
        part = np.take(table, x[top : len(x) - 1]) + table[x[0]]
        return np.concatenate([part, np.zeros((1, x.shape[1]), "f4")])

    fused = restride.fuse(function)
    for top in range(9):
        x = np.arange((12 + top) * (3 + top), dtype="u1").reshape(12 + top, -1)
        assert np.array_equal(fused(x, top), function(x, top))
    assert fused._traces == 2
