"""Failed writes, signals and failed allocations, at every point: see faults.c."""

import itertools
import signal
import subprocess
from pathlib import Path

import pytest

from checkpoints import checkpoint, tensor
from oracle import noise
from peers import save, save_sharded

X = noise((100, 120), "u1")
JOBS = {
    "npy": "run x.T,x[::-1] a.npy -o a.npy -o b.npy --memory 16K",
    "npz": "map a.npz -r a->c -o a.npz",
    "shards": "map m.safetensors.index.json --rules rules -o m.safetensors.index.json",
    "parts": "map a.pt a.pt --rules parts -o a.safetensors -o b.safetensors",
    "images": "run stack([a,*b,c]),c.T a=a.tif b=a.jp* c=a.png -o a.tif -o a.png --compress",
}


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


class Trial:
    """One job, run again and again on the same old files."""

    def __init__(self, restride, line, log):
        self.words, self.log = [restride.path, *line.split()], log
        self.old = contents()
        assert self.run("").returncode == 0
        self.new, self.calls = contents(), log.read_text().splitlines()
        self.first_link = [call.split()[0] for call in self.calls].index("link")
        assert self.new != self.old

    def run(self, fault, **env):
        for path in Path().iterdir():
            path.unlink()
        for name, content in self.old.items():
            Path(name).write_bytes(content)
        library = Path(self.words[0]).parent / "tests" / "libfaults.so"
        env |= {"LD_PRELOAD": str(library), "FAULT": fault, "FAULT_LOG": str(self.log)}
        return subprocess.run(
            self.words,
            env=env,
            capture_output=True,
            text=True,
            timeout=60,
            # A shell's background jobs ignore it, and the command would keep to that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def points(self):
        """Numbers of calls: all but the writes, and some of those."""
        step = len(self.calls) // 12 + 1
        return [i + 1 for i, call in enumerate(self.calls) if call != "write " or i % step == 0]


@pytest.fixture
def start(restride, tmp_path_factory):
    for name in ("a.npy", "b.npy", "a.png", "a.jpg"):
        save(name, X)
    save("a.tif", X, compression="zlib")
    save("a.npz", {"a": X, "b": X[0]}, compress=True)
    save_sharded("m", [{"a": X}, {"b": X, "c": X}], note="kept")
    views = {"a": tensor((10, 20), (40, 2)), "b": tensor((9,), (1,)), "c": None}
    Path("a.pt").write_bytes(checkpoint(views, X.data))
    for name in "ab":
        save(f"{name}.safetensors", {})
    Path("parts").write_text("drop c\nmerge a along 0\nsplit a along 1\nmetadata k = v\n")
    Path("rules").write_text("p=a, q=b -> ab: hstack([p, q])\nc: x.T\n")
    return lambda line: Trial(restride, line, tmp_path_factory.mktemp("log") / "calls")


def test_all_are_synced_before_any_is_renamed_and_the_index_is_last(start):
    calls = [call for call in start(JOBS["shards"]).calls if not call.startswith(("write", "link"))]
    assert calls == [
        *["sync "] * 3,
        "rename m-00001-of-00002.safetensors",
        "rename m-00002-of-00002.safetensors",
        "rename m.safetensors.index.json",
    ]


def test_a_system_that_forbids_links(start):
    trial = start(JOBS["shards"])
    done = trial.run("", FAULT_NO_LINKS="1")
    assert (done.returncode, done.stderr) == (0, "")
    assert contents() == trial.new


@pytest.mark.parametrize("job", JOBS)
def test_a_full_disk(start, job):
    trial = start(JOBS[job])
    for point in trial.points():
        done = trial.run(f"write:{point}")
        assert done.returncode == 1
        assert "No space left on device" in done.stderr
        left = contents()
        assert left.keys() == trial.old.keys()
        if trial.calls[point - 2].startswith("rename"):
            assert all(left[name] in (trial.old[name], trial.new[name]) for name in left)
        else:
            assert left == trial.old


@pytest.mark.parametrize("job", JOBS)
def test_a_kill(start, job):
    trial = start(JOBS[job])
    for point in trial.points():
        assert trial.run(f"signal:{point}:{signal.SIGKILL}").returncode == -signal.SIGKILL
        left = contents()
        assert all(left[name] in (trial.old[name], trial.new[name]) for name in trial.old)
        assert point > trial.first_link + 1 or left == trial.old


@pytest.mark.parametrize("env", [{}, {"FAULT_NAMED": "1"}], ids=["unnamed", "named"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGBUS])
def test_signals(start, number, env):
    trial = start(JOBS["shards"])
    for point in range(1, trial.first_link + 1):
        done = trial.run(f"signal:{point}:{number}", **env)
        assert done.returncode == (1 if number == signal.SIGBUS else -number)
        assert "no file was replaced" in done.stderr
        assert contents() == trial.old


def test_ctrl_c_does_not_stop_the_renaming(start):
    trial = start(JOBS["shards"])
    assert trial.run(f"signal:{len(trial.calls) - 1}:{signal.SIGINT}").returncode == 0
    assert contents() == trial.new


def test_an_input_that_shrinks(start):
    trial = start("run x[::-1] a.npy -o b.npy --memory 4K")
    done = trial.run("shrink:1:a.npy")
    assert (done.returncode, done.stderr) == (
        1,
        "restride: a.npy: shrank while it was read: it had 12128 bytes\n",
    )
    assert contents() | {"a.npy": trial.old["a.npy"]} == trial.old


def test_reading_past_the_cache_may_fail(start):
    save("wide.npy", noise((100, 20000), "u1"))
    trial = start("run x[:,:9001] wide.npy -o b.npy --memory 256K")
    assert trial.run("", FAULT_COLD="1").returncode == 0
    assert contents() == trial.new
    calls = trial.log.read_text().splitlines()
    points = [i + 1 for i, call in enumerate(calls) if call == "direct "]
    assert points
    for point in points[:2]:
        assert trial.run(f"write:{point}", FAULT_COLD="1").returncode == 0
        assert contents() == trial.new
        assert "direct " not in trial.log.read_text().splitlines()[point:]
    done = trial.run(f"shrink:{points[-1]}:wide.npy", FAULT_COLD="1")
    assert "wide.npy: shrank while it was read" in done.stderr
    assert contents()["b.npy"] == trial.old["b.npy"]


@pytest.mark.parametrize(
    ("line", "what"),
    [
        (
            "run tile(x,(10,10)) a.npy -o b.npy",
            "b.npy: it needs 1.1 MiB, and 1.0 MiB would be free",
        ),
        ("run tile(x,(7,7)),tile(x,(7,7)) a.npy -o a.npy -o b.npy", "b.npy: it needs 574.3 KiB"),
        ("run x.T big.npy -o b.npy --memory 64K", "the temporary file of a second pass"),
    ],
)
def test_free_space_is_checked_first(start, line, what):
    save("big.npy", noise((800, 800), "u1"))
    trial = start(line)
    done = trial.run("full")
    assert f"not enough space for {what}" in done.stderr
    assert (done.returncode, trial.log.read_text(), contents()) == (1, "", trial.old)


@pytest.mark.parametrize("job", JOBS)
def test_each_allocation_may_fail(start, job):
    trial = start(JOBS[job].replace("16K", "40K"))
    for count in itertools.count(1):
        done = trial.run(f"allocation:{count}")
        if not trial.log.read_text():
            break
        assert done.returncode in (0, 1), (count, done.stderr)
        assert bool(done.stderr) == bool(done.returncode), count
        assert contents() == (trial.old if done.returncode else trial.new), count
    assert count > 10


def test_a_reader_that_goes_away(restride):
    save("a.npy", noise((500, 500)))
    words = restride.path, "run", "x", "a.npy", "-o", "-"
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        process.stdout.close()
        assert "-: cannot write: Broken pipe" in process.stderr.read()
    assert process.returncode == 1
