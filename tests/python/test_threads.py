"""Many threads at once. These need only NumPy, and mean most on a free-threaded Python."""

import concurrent.futures
import contextvars
import itertools
import subprocess
import sys
import sysconfig
import threading
import warnings

import numpy as np
import pytest

import restride

THREADS = 8
X = np.arange(3 * 40 * 50, dtype=np.int32).reshape(3, 40, 50)


@pytest.fixture(autouse=True)
def _frequent_switches():
    """For where there is a GIL."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)


def in_threads(work, count=THREADS):
    """Each gets its number, and all start together."""
    barrier = threading.Barrier(count)

    def run(number):
        barrier.wait()
        return work(number)

    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def assert_same(got, wanted):
    assert (got.dtype, got.shape, got.tobytes()) == (wanted.dtype, wanted.shape, wanted.tobytes())


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="there is a GIL")
def test_the_gil_stays_off():
    code = "import sys, restride; assert not sys._is_gil_enabled()"
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)


@pytest.mark.parametrize("count", [THREADS, 70])  # more than a cache has lanes
def test_hits_are_right_and_all_counted(count):
    fused, calls = restride.fuse(lambda x: x[::-1] + 1), 100_000 // count
    inputs = [X[0, 0, : 4 + i] for i in range(3)]
    wanted = [(x[::-1] + 1).tobytes() for x in inputs]
    for x in inputs:
        fused(x)

    def work(number):
        for i in range(calls):
            which = (number + i // 2) % 3
            assert fused(inputs[which]).tobytes() == wanted[which]

    in_threads(work, count)
    assert fused.cache_info() == (count * calls, 3, 256, 3)


def test_new_shapes_evict_plans():
    def crop(x, top, width):
        return np.pad(x[:, top:, :width], 1).T

    fused = restride.fuse(crop)

    def work(number):
        for top, width in np.random.default_rng(number).integers(1, 30, (1500, 2)).tolist():
            assert_same(fused(X, top, width), crop(X, top, width))

    in_threads(work)
    hits, misses, limit, size = fused.cache_info()
    assert hits + misses == THREADS * 1500
    assert misses > 2 * limit
    assert size <= limit + THREADS


def test_new_recipes_evict_old_ones():
    fused = restride.fuse(lambda x, scale, count: x[0, :2] * scale + len(range(count)))

    def work(number):
        for i in range(120):
            scale, count = (1.5, i * THREADS + number) if i % 2 else (number + i / 256, 0)
            assert_same(fused(X, scale, count), X[0, :2] * scale + count)

    in_threads(work)


def test_a_plan_meets_new_strides():
    plan = restride.plan("concatenate([x.T, x[::-1].T]) * 2", {"x": X[0, :4, :5]})
    explanation = plan.explain()

    def work(number):
        for width in range(5 + number, 2000, 4):
            x = np.arange(4 * width, dtype=X.dtype).reshape(4, width)[:, :5]
            assert_same(plan(x), np.concatenate([x.T, x[::-1].T]) * 2)
            assert plan.explain() == explanation

    in_threads(work)


def test_windows_fill_one_output():
    plan, out = restride.plan("x.T", {"x": X}), np.zeros_like(X.T)
    in_threads(lambda row: plan.run_window(X, out=out, window=np.s_[row : row + 1]), len(out))
    assert_same(out, X.T)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_eager_functions_on_many_types():
    """The types of dates and strings are new objects each time, and only the package holds them."""

    def work(number):
        for i in range(number, 3000):
            x = X[0, :2, :3].astype(("u1", "i2", "f4", "f8", "c8")[i % 5])
            assert_same(restride.transpose(OnlyDlpack(x)), x.T)
            y = x.real.astype("i8").astype(("M8[s]", "m8[D]", f"S{9 + i % 40}", ">i4")[i % 4])
            assert_same(restride.flip(y, 1), y[:, ::-1])

    in_threads(work)


def test_first_traces_at_once_leave_numpy_as_it_was():
    table, originals = X.ravel()[::-1].copy(), (np.asarray, np.zeros, np.take, len)

    def paint(x):
        canvas = np.zeros((len(x) + 2, 50), x.dtype)
        canvas[1:-1] = table[np.asarray(x)]
        return canvas

    shared = [restride.fuse(paint) for _ in range(20)]

    def work(number):
        for fused, rows in itertools.product(shared, (2, 3 + number)):
            assert_same(fused(X[0, :rows]), paint(X[0, :rows]))

    in_threads(work)
    assert (np.asarray, np.zeros, np.take, len) == originals


def test_a_cache_may_be_cleared_while_others_use_it():
    fused, x, is_done = restride.fuse(lambda x: x + 0), X[0, 0], threading.Event()

    def work(number):
        try:
            for _ in range(0 if number else 60):
                fused.cache_clear()
                assert_same(fused(x), x)
            while number and not is_done.is_set():
                assert_same(fused(x[: 1 + number % 3]), x[: 1 + number % 3])
        finally:
            is_done.set()

    in_threads(work)


def test_no_thread_keeps_a_plan_of_a_cleared_cache():
    offsets, x = [0], X[0, 0]
    fused = restride.fuse(lambda x: x + offsets[0])
    barrier = threading.Barrier(THREADS, lambda: (offsets.insert(0, 7), fused.cache_clear()), 60)
    for before, _, after in in_threads(lambda _: (fused(x), barrier.wait(), fused(x))):
        assert_same(before, x)
        assert_same(after, x + 7)


def test_a_call_in_progress_keeps_no_plan_of_a_cleared_cache(monkeypatch):
    monkeypatch.setenv("RESTRIDE_CHECK", "1")  # so that each call runs the function
    waiting = []

    def clear_if_asked(x):
        if waiting:
            in_threads(waiting.pop(), 1)
        return x.T

    fused = restride.fuse(clear_if_asked)
    fused(X)
    waiting.append(lambda _: fused.cache_clear())
    assert_same(fused(X), X.T)
    assert_same(fused(X), X.T)
    assert fused.cache_info() == (0, 1, 256, 1)


def test_the_arrays_in_a_container_may_be_replaced_meanwhile():
    fused = restride.fuse(lambda parts, named: parts[0] + named["x"])
    parts, named = [np.full(9, 1.0)], {"x": np.full(9, 2.0)}
    fused(parts, named)

    def work(number):
        for _ in range(20_000):
            if number % 2:
                parts[0], named["x"] = np.full(9, 1.0), np.full(9, 2.0)
            else:
                assert fused(parts, named).tolist() == [3.0] * 9

    in_threads(work)


def test_a_dict_that_a_function_names_may_grow_during_its_trace():
    sizes, is_done = dict.fromkeys(range(100), ()), threading.Event()

    def work(number):
        try:
            for _ in range(0 if number else 300):
                assert_same(restride.fuse(lambda x: x[sizes[0]].T)(X), X.T)
            while number and not is_done.is_set():
                sizes[-1] = ()
                del sizes[-1]
        finally:
            is_done.set()

    in_threads(work, 2)


def test_a_thread_that_a_trace_starts_is_not_within_it():
    made = []

    def paint(x):
        inherited = contextvars.copy_context()
        made.extend(in_threads(lambda _: inherited.run(lambda: np.zeros(3)), 1))
        canvas = np.zeros(x.shape, x.dtype)
        canvas[...] = x
        return canvas

    assert_same(restride.fuse(paint)(X), X)
    assert set(map(type, made)) == {np.ndarray}


def test_a_fallback_warns_once():
    fused, given = restride.fuse(lambda x: np.sort(x[0, 0, ::-1]), fallback=True), []
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, *rest: given.append(message)
        context = contextvars.copy_context()  # which may hold those settings
        in_threads(lambda _: assert_same(context.copy().run(fused, X), X[0, 0]))
    assert len(given) == 1


def test_streams(tmp_path):
    def work(number):
        for _ in range(5):
            out = np.zeros_like(X.T)
            restride.stream(lambda x: x.T + number, {"x": X}, out, memory="8K", tmpdir=tmp_path)
            assert_same(out, X.T + number)

    in_threads(work)
