"""restride.stream, on arrays that can only be sliced."""

import collections
import itertools
import shutil
import tracemalloc

import h5py
import netCDF4
import numpy as np
import pytest
import torch
import xarray
import zarr

import restride
from oracle import noise

X = noise((60, 70, 80), "f4")


class Counted:
    """Counts how often each chunk is touched."""

    def __init__(self, array, chunks=None):
        self.array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, chunks
        self.grid, self.touched = chunks or self.shape, collections.Counter()

    def count(self, box):
        ranges = (range(s.start // c, -(-s.stop // c)) for s, c in zip(box, self.grid, strict=True))
        self.touched.update(itertools.product(*ranges))

    def __getitem__(self, box):
        self.count(box)
        return self.array[box].copy()

    def __setitem__(self, box, part):
        self.count(box)
        self.array[box] = part


def test_from_hdf5_to_zarr_and_back(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        source = file.create_dataset(
            "x", data=X.astype(">f4"), chunks=(7, 70, 16), compression="gzip"
        )
        middle = zarr.create_array(
            tmp_path / "b", shape=(80, 70, 60), dtype="f4", chunks=(20, 35, 10), shards=(40, 35, 20)
        )
        assert restride.stream("x.T[::-1]", {"x": source}, middle, memory="600K") is middle
        assert middle[:].tobytes() == X.T[::-1].tobytes()
        halves = tuple(file.create_dataset(name, (30, 70, 80), "f4") for name in "ab")
        restride.stream(lambda z: np.split(z[::-1].T, 2), {"z": middle}, halves, memory=1 << 20)
        assert np.concatenate(halves).tobytes() == X.tobytes()
        for array, again in ((source, file["x"]), (middle, zarr.open_array(tmp_path / "b"))):
            with pytest.raises(ValueError, match="output 0 is the input x"):
                restride.stream("x[::-1]", {"x": array}, again)


@pytest.mark.parametrize(
    ("read", "written"),
    [
        ((10, 10, 10), (10, 10, 10)),
        ((15, 14, 20), (8, 7, 12)),
        ((1, 70, 80), (1, 70, 60)),
        ((7, 9, 11), (11, 9, 7)),
    ],
)
def test_each_chunk_is_touched_once(read, written, tmp_path):
    source, out = Counted(X, read), Counted(np.zeros(X.shape[::-1], "f4"), written)
    restride.stream("x.T", {"x": source}, out, memory="1M", tmpdir=tmp_path)
    assert out.array.tobytes() == X.T.tobytes()
    assert max(source.touched.values()) == max(out.touched.values()) == 1
    assert not list(tmp_path.iterdir())


class Watched(Counted):
    """Says no more of its chunks than the array does."""

    def __init__(self, array, grid):
        self.array, self.grid, self.touched = array, grid, collections.Counter()

    def __getattr__(self, name):
        return getattr(self.array, name)


@pytest.mark.parametrize("way", ["netCDF4", "xarray", "transposed", "Variable", "zarr"])
def test_chunks_of_netcdf_and_xarray(way, tmp_path):
    x, chunks = np.arange(X.size, dtype="f4").reshape(X.shape), (60, 7, 8)
    dataset = xarray.Dataset({"v": (("t", "y", "x"), x)})
    dataset.to_netcdf(tmp_path / "a.nc", encoding={"v": {"chunksizes": chunks, "zlib": True}})
    dataset.to_zarr(tmp_path / "a.zarr", encoding={"v": {"chunks": chunks}}, consolidated=False)
    with (
        netCDF4.Dataset(tmp_path / "a.nc") as plain,
        xarray.open_dataset(tmp_path / "a.nc") as lazy,
        xarray.open_zarr(tmp_path / "a.zarr", chunks=None, consolidated=False) as stored,
    ):
        source, x, chunks = {
            "netCDF4": (plain["v"], x, chunks),
            "xarray": (lazy["v"], x, chunks),
            "transposed": (lazy["v"].T, x.T, chunks[::-1]),
            "Variable": (lazy["v"].variable, x, chunks),
            "zarr": (stored["v"], x, chunks),
        }[way]
        source, out = Watched(source, chunks), np.empty_like(x)
        restride.stream("x[::-1]", {"x": source}, out, memory="1M", tmpdir=tmp_path)
    assert np.array_equal(out, x[::-1])
    assert max(source.touched.values()) == 1


def test_chunks_of_an_output_of_netcdf(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        axes = [file.createDimension(name, n) for name, n in zip("tyx", X.shape, strict=True)]
        out = Watched(file.createVariable("v", "i4", axes, chunksizes=(60, 7, 8)), (60, 7, 8))
        restride.stream("x", {"x": X.view("i4")}, out, memory="1M", tmpdir=tmp_path)
        assert np.array_equal(file["v"][:], X.view("i4"))
    assert max(out.touched.values()) == 1


def test_what_counts_as_the_same_array(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mapped = np.lib.format.open_memmap("m.npy", "w+", "i4", (8,))
    stored = zarr.create_array("z", shape=(8,), dtype="i4")
    same = (
        (stored, zarr.open_array(tmp_path / "z")),
        (mapped, np.load("m.npy", "r+")),
        (mapped, np.asarray(mapped)),
    )
    for source, target in same:
        with pytest.raises(ValueError, match="is the input x"):
            restride.stream("x[::-1]", {"x": source}, target)
    with pytest.raises(ValueError, match="output 1 is given twice"):
        restride.stream("x, x", {"x": mapped}, (stored, stored))
    for source, target in (
        (zarr.zeros(4, dtype="i4"), zarr.zeros(4, dtype="i4")),
        (mapped[:4], mapped[4:]),
    ):
        restride.stream("x + 1", {"x": source}, target)
        assert target[:].tolist() == [1] * 4


def test_slices_keep_to_the_memory(tmp_path):
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", "f8", (80, 70, 60))
    inputs = {
        "x": Counted(np.arange(X.size, dtype="i4").reshape(X.shape)),
        "i": np.arange(80)[::-1],
    }
    restride.stream("x[0, 0, i].astype('float64')", inputs, out[:, 0, 0])
    tracemalloc.start()
    restride.stream("x.T[i] / 2", inputs, out, memory="400K")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250 << 10
    assert np.array_equal(out, inputs["x"].array.T[::-1] / 2)


@pytest.mark.parametrize(
    "x",
    [noise((), "i2"), noise((0, 3)), noise((9, 5), "S3"), noise((90, 50)).T[::-2]],
    ids=range(4),
)
def test_odd_arrays(x):
    out = np.empty(x.T.shape, x.dtype)
    restride.stream("x.T", {"x": x}, out, memory="4K")
    assert out.tobytes() == x.T.tobytes()


def test_errors_of_the_arrays_come_through():
    class Failing(Counted):
        def count(self, box):
            raise KeyboardInterrupt

    out = np.empty_like(X)
    for source, target in ((Failing(X), out), (X, Failing(out))):
        with pytest.raises(KeyboardInterrupt):
            restride.stream("x", {"x": source}, target, memory="64K")
    shrunk = Counted(X)
    shrunk.array = X[:30]
    with pytest.raises(ValueError, match=r"the input x gave shape \(30, 70, 80\)"):
        restride.stream("x", {"x": shrunk}, out)


def test_free_space_is_checked_first(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: collections.namedtuple("Usage", "free")(99))
    source = Counted(X)
    with pytest.raises(OSError, match="needs 1344000 bytes in tmpdir, and 99 are free"):
        restride.stream("x.T", {"x": source}, np.empty(X.shape[::-1], "f4"), memory="256K")
    assert not source.touched


@pytest.mark.parametrize(
    ("text", "out", "options", "error", "message"),
    [
        (
            "x.T",
            np.zeros((2, 3), "i8"),
            {},
            ValueError,
            r"has shape \(2, 3\), but the result has \(3, 2\)",
        ),
        ("x", np.zeros((2, 3), "f4"), {}, TypeError, "has type float32, but the result has int64"),
        ("x, x", np.zeros((2, 3), "i8"), {}, ValueError, "there are 2 outputs, but out has 1"),
        ("x", None, {}, TypeError, "output 0 needs a shape"),
        ("x[x[1]]", np.zeros((3, 3), "i8"), {}, IndexError, "index 3"),
        ("x", np.zeros((2, 3), "i8"), {"memory": "lots"}, ValueError, "memory is 'lots'"),
        ("x", np.zeros((2, 3), "i8"), {"memory": 256}, ValueError, "at least 4K"),
    ],
)
def test_wrong_calls(text, out, options, error, message):
    with pytest.raises(error, match=message):
        restride.stream(text, {"x": np.arange(6).reshape(2, 3)}, out, **options)
    assert not np.any(out)


@pytest.fixture
def netcdf(tmp_path):
    """A path, with a variable that is scaled, one that has a missing value, and a plain one."""
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("y", 60), file.createDimension("x", 70)
        for name in "scaled", "holed", "plain":
            file.createVariable(name, "i2", ("y", "x"), fill_value=-9999)[:] = STORED
        file["scaled"].scale_factor = 0.001
        file["holed"][-1, -1] = np.ma.masked
    return tmp_path / "a.nc"


STORED = np.arange(60 * 70, dtype="i2").reshape(60, 70)


def test_slices_that_are_not_what_was_planned(netcdf):
    text, out = "x.T.astype('float32')", np.zeros((70, 60), "f4")
    with netCDF4.Dataset(netcdf) as file:
        with pytest.raises(TypeError, match="has type int16, but gave a slice of type float64"):
            restride.stream(text, {"x": file["scaled"]}, out)
        with pytest.raises(ValueError, match="the input x gave masked elements"):
            restride.stream(text, {"x": file["holed"]}, out, memory="4K")
        file["scaled"].set_auto_maskandscale(False)
        for name in "plain", "scaled":
            assert np.array_equal(restride.stream(text, {"x": file[name]}, out * 0), STORED.T)
    with xarray.open_dataset(netcdf) as file:
        for name in "scaled", "holed":
            restride.stream(text, {"x": file[name]}, out, memory="4K")
            assert out.tobytes() == file[name].values.T.astype("f4").tobytes()

    wider = Counted(STORED)
    wider.array = STORED.astype("f8")
    with pytest.warns(RuntimeWarning, match="its values fit"):
        assert np.array_equal(restride.stream(text, {"x": wider}, out), STORED.T)


def test_masks_that_hide_nothing(netcdf):
    with netCDF4.Dataset(netcdf, "a") as file:
        floats = np.where(STORED % 3, STORED, np.nan)
        file.createVariable("floats", "f8", ("y", "x"), fill_value=np.nan)[:] = floats
        file.createVariable("bytes", "u1", ("y", "x"))[:] = STORED % 256
        got = restride.stream("x", {"x": file["floats"]}, floats * 0)
        assert np.array_equal(got, floats, equal_nan=True)
        with pytest.warns(RuntimeWarning, match="default fill value"):
            got = restride.stream("x", {"x": file["bytes"]}, np.zeros((60, 70), "u1"))
        assert np.array_equal(got, STORED % 256)


def test_outputs_that_do_not_reach_their_file(netcdf, tmp_path):
    def write(out):
        return restride.stream("x[::-1]", {"x": STORED}, out)

    with xarray.open_dataset(netcdf, mask_and_scale=False) as file:
        for lazy in file["plain"], file["plain"].variable:
            with pytest.raises(TypeError, match="xarray never writes assignments to its file"):
                write(lazy)
        with pytest.warns(RuntimeWarning, match="a.nc does not change"):
            write(file["plain"].load())
    assert np.array_equal(write(xarray.DataArray(STORED * 0)), STORED[::-1])
    with netCDF4.Dataset(netcdf, "a") as file:
        assert np.array_equal(write(file["plain"])[:], STORED[::-1])
        with pytest.warns(RuntimeWarning, match="applies its scale_factor"):
            write(file["scaled"])
    np.save(tmp_path / "a.npy", STORED)
    with pytest.warns(RuntimeWarning, match="mapped with the mode 'c'"):
        write(np.load(tmp_path / "a.npy", "c"))


def test_an_input_behind_another_librarys_array():
    x = STORED.copy()
    for out in xarray.DataArray(x), torch.from_numpy(x):
        with pytest.raises(ValueError, match="is the input x"):
            restride.stream("x[::-1]", {"x": x}, out)
