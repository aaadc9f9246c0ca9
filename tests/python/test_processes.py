"""Threads, workers, pickles and leaks."""

import _thread
import contextlib
import gc
import multiprocessing
import os
import pickle
import sys
import threading
import time
import weakref

import numpy as np
import pytest
import torch

import restride
from oracle import noise
from restride._numpy.converters import converters
from strategies import assert_same
from systems import HAS_PROC, needs_fork, needs_proc, resident_bytes

X = noise((3, 40, 50), "uint8")
LARGE = np.zeros((3000, 3000), "f4")


@restride.fuse
def decorated(x):
    return x.transpose(2, 1, 0)


def plain(x):
    return np.transpose(x)


def callables():
    return [
        decorated,
        restride.fuse(plain, backend="reference"),
        restride.transpose,
        restride.plan("x.T", {"x": X}),
        restride.plan(plain, {"x": X}),
    ]


def test_pickles():
    for function in callables():
        function(X)
        assert_same(pickle.loads(pickle.dumps(function))(X), X.T)
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    tensor = torch.ones(2, 3, dtype=torch.bfloat16)
    assert pickle.loads(pickle.dumps(restride.plan("x.T", {"x": tensor})))(tensor).shape == (3, 2)
    assert (
        "reference"
        in pickle.loads(pickle.dumps(restride.plan("x", {"x": X}, backend="reference"))).explain()
    )


class Samples(torch.utils.data.Dataset):
    def __init__(self):
        self.functions = callables()
        self.dates = X.astype("M8[D]")
        self.on_dates = restride.plan("x.T", {"x": self.dates})
        self.large = restride.plan("x.T", {"x": LARGE})
        self.large(LARGE)

    def __len__(self):
        return len(self.functions)

    def __getitem__(self, index):
        assert_same(self.on_dates(self.dates), self.dates.T)
        if index == 0 and HAS_PROC:  # the loader starts a thread of its own later
            threads = len(os.listdir("/proc/self/task"))
            self.large(LARGE)
            assert len(os.listdir("/proc/self/task")) == threads
        assert ", 1 thread\n" in self.large.explain()
        return self.functions[index](X)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_data_loader_workers_use_one_thread(method):
    context = multiprocessing.get_context(method)
    loader = torch.utils.data.DataLoader(
        Samples(), None, num_workers=1, multiprocessing_context=context
    )
    assert_same([result.numpy() for result in loader], [X.T] * 5)


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("holds_lock", [False, True])
def test_a_fork_while_another_thread_traces(holds_lock):
    original, is_tracing, may_finish = np.asarray, threading.Event(), threading.Event()

    def pause(x):
        with converters.lock if holds_lock else contextlib.nullcontext():
            is_tracing.set()
            may_finish.wait()
        return x

    def child():
        assert np.asarray is original
        assert_same(restride.fuse(lambda x: np.asarray(x).T)(X), X.T)
        assert np.asarray is original

    thread = threading.Thread(target=restride.fuse(pause), args=(X,))
    thread.start()
    is_tracing.wait()
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    may_finish.set()
    thread.join()
    process.join(60)
    process.kill()
    assert (process.exitcode, np.asarray) == (0, original)


def test_an_interrupt_comes_after_the_whole_run():
    source, out = np.ones((2000, 2000), "u1"), np.zeros((2000, 2000), "u1")
    plan = restride.plan("x.T", {"x": source}, backend="reference")

    def interrupt():
        while not out[0, 0]:
            pass
        _thread.interrupt_main()

    def run():
        plan(source, out=out)
        thread.join()

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        run()
    assert out.all()


def test_the_gil_is_released():
    """With no switch forced, the other thread can only count while the copy has let go."""
    plan = restride.plan("x.T", {"x": LARGE}, threads=1)
    out, ticks, stop = plan(LARGE), [], threading.Event()
    plan(LARGE, out=out)

    def count():
        while not stop.is_set():
            ticks.append(None)
            time.sleep(1e-4)

    interval, thread = sys.getswitchinterval(), threading.Thread(target=count)
    sys.setswitchinterval(100)
    thread.start()
    before = len(ticks)
    for _ in range(20):
        plan(LARGE, out=out)
    during = len(ticks) - before
    stop.set(), thread.join(), sys.setswitchinterval(interval)
    assert during > 0


@needs_proc
def test_a_million_calls_leak_nothing():
    x, out, tensor = np.zeros((2, 3), "M8[s]"), np.zeros((3, 2), "M8[s]"), torch.zeros(2, 3)
    plan, parts = restride.plan("x.T", {"x": x}), [x] * 20
    fused = restride.fuse(lambda x, dtype, name: {name: [x.T, x[0]]})

    def rare(i):
        restride.flip(tensor, 0), restride.stack(parts), restride.roll(x, i)
        plan.run_window(x, out=out, window=np.s_[1:])
        restride.plan("x[::-1]", {"x": x}).explain()
        for wrong in (
            lambda: plan(out),
            lambda: restride.copy(x, out=out),
            lambda: restride.flip(x, {1}),
        ):
            with pytest.raises((ValueError, TypeError)):
                wrong()

    def rounds(first, stop):
        for i in range(first, stop):
            plan(x, out=out), plan(x), restride.copy(x), fused(x, np.int8, name="a")
            if i % 25 == 0:
                rare(i)

    def measure():
        gc.collect()
        watched = x, out, tensor, x.dtype, plan, fused, np.int8, np.empty
        return (
            [sys.getrefcount(thing) for thing in watched],
            sys.getallocatedblocks(),
            resident_bytes(),
        )

    rounds(0, 25_000)
    before = measure()
    rounds(25_000, 275_000)
    after = measure()
    assert after[0] == pytest.approx(before[0], abs=4)  # the caches' entries come and go
    assert after[1] - before[1] < 1000
    assert after[2] - before[2] < 2 << 20


def test_arrays_are_not_kept_and_cycles_are_collected():
    class Model:
        def __init__(self):
            self.flip = restride.fuse(lambda x, model: x[::-1])

    x, model = X.copy(), Model()
    plan = restride.plan("x", {"x": x})
    plan(x), model.flip(x, model)
    array, owner = weakref.ref(x), weakref.ref(model)
    del x
    assert array() is None
    del model
    gc.collect()
    assert owner() is None
