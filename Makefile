# Short names for what CMake and scripts/ do.
#
#   make              the libraries and the command, in build/
#   make demo         rearranges an image batch; INPUT=file.npy uses yours
#   make test         the tests
#   make test-core    only the tests of the CPU engine against the reference, in about a minute
#   make test-systems the builds for Windows, macOS, FreeBSD, musl and 32-bit Arm, from Linux on x86-64
#   make check        the linters, and the tests under sanitizers and in other builds
#   make bench        the benchmark; ARGS='--help' lists its options. Instead, --cliffs looks for
#                     slow layouts and --losses for jobs that NumPy does faster; --overheads times
#                     small calls, --python the package, --idioms fused NumPy and PyTorch code,
#                     --in-place outputs that replace their input, --files the command on large
#                     files, --large-chains random jobs in little memory, and --mpi the library for
#                     MPI; --shaders counts the instructions and memory accesses of the GPU's shaders
#   make bench-peers  the race against NumPy, PyTorch, XLA, ONNX Runtime, OpenCV, oneDNN and libyuv,
#                     which it installs. It writes a table and charts to build/race/, and
#                     ARGS='--against COMMIT' adds a build of that commit
#   make gpu-report   tests and races this machine's GPU in under 8 minutes, installs nothing, and
#                     writes build/gpu-report.md
#   make docs         the API reference for C, Python and JavaScript, in build/docs/
#   make install      into PREFIX, by default /usr/local

.PHONY: all demo test test-core test-systems check bench bench-peers gpu-report docs install clean
.NOTPARALLEL:

PREFIX ?= /usr/local

all:
	@scripts/build

demo: all
	@scripts/demo "$$INPUT"

test:
	@scripts/test

test-core:
	@scripts/test-core

test-systems:
	@tests/run-systems

check:
	@scripts/check

bench:
	@scripts/bench $(ARGS)

bench-peers:
	@scripts/bench-peers $(ARGS)

gpu-report:
	@scripts/gpu-report $(ARGS)

docs:
	@scripts/docs

install: all
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build
