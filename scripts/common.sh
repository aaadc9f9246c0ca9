# shellcheck shell=bash
# What the scripts share: getting tools, building, and keeping count of steps.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
unset MAKEFLAGS MAKELEVEL

jobs=$(getconf _NPROCESSORS_ONLN)
python=$PWD/build/python/bin/python

has() {
    command -v "$1" >/dev/null
}

# compiles COMPILER HEADER [FLAG...]: whether a program that includes HEADER builds.
compiles() {
    mkdir -p build
    printf '#include <%s>\nint main(void) { return 0; }\n' "$2" |
        "$1" -x c - -o build/probe "${@:3}" 2>/dev/null
}

# need 'PACKAGE...' TEST...: installs Debian packages if TEST fails, or says how to. They may be
# for another $architecture.
need() {
    local packages sudo=()
    read -ra packages <<<"$1"
    "${@:2}" && return
    [ "$(id -u)" = 0 ] || sudo=(sudo -n)
    if has apt-get && "${sudo[@]}" true 2>/dev/null; then
        echo "Installing $1"
        [ -z "${architecture:-}" ] || "${sudo[@]}" dpkg --add-architecture "$architecture"
        "${sudo[@]}" apt-get update -qq || true
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null || true
        "${@:2}" && return
    fi
    echo "Missing: $1. On Debian or Ubuntu, run: sudo apt-get install $1" >&2
    return 1
}

# These two take FOLDER VERSION REQUIREMENTS. pip can only use the Python that there is.
python_by_micromamba() {
    has micromamba && sed 's/^torch$/pytorch=*=cpu_generic*/' "$3" >"$1.txt" &&
        micromamba create -qy -p "$PWD/$1" --override-channels -c conda-forge "python=$2" pip \
            -f "$1.txt" >/dev/null
}

python_by_pip() {
    need "python3 python3-venv" python3 -c 'import ensurepip' &&
        need python3-dev has python3-config &&
        python3 -m venv --clear "$1" && "$1/bin/python" -m pip install -q --retries 1 -r "$3"
}

# need_environment FOLDER VERSION REQUIREMENTS
need_environment() {
    cmp -s "$3" "$1/requirements.txt" && return
    echo "Installing $3 into $1"
    rm -rf "$1" && mkdir -p build
    if python_by_micromamba "$@" || python_by_pip "$@"; then
        cp "$3" "$1/requirements.txt"
    else
        echo "Missing: the packages in $3. They need pip or micromamba." >&2
        return 1
    fi
}

# from_conda FOLDER ARGUMENT...: for programs that only conda-forge has.
from_conda() {
    [ -e "$1/complete" ] && return
    has micromamba || ! echo "Missing: micromamba, to install ${*:2}" >&2 || return
    echo "Installing ${*:2} into $1"
    rm -rf "$1" && micromamba create -qy -p "$1" --override-channels -c conda-forge "${@:2}" \
        >/dev/null && touch "$1/complete"
}

need_python() {
    need_environment build/python 3.11 scripts/requirements.txt
}

need_newest_python() {
    need_python && need_environment build/python-newest 3.13 tests/python/environments/newest.txt
}

# install_package PYTHON FOLDER WHAT: into a new environment that sees PYTHON's other packages.
install_package() {
    local site='import sysconfig; print(sysconfig.get_path("purelib"))'
    "$1" -m venv --clear --without-pip "$2" &&
        "$1" -c "$site" >"$("$2/bin/python" -c "$site")/outer.pth" &&
        "$2/bin/python" -m pip install -q --no-index --no-build-isolation --no-deps "$3"
}

# configure FOLDER [CMAKE OPTION...]
configure() {
    need "gcc libc6-dev" compiles "${CC:-cc}" stdio.h && need cmake has cmake &&
        cmake -S . -B "$1" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
            -DCMAKE_TARGET_MESSAGES=OFF "${@:2}" >/dev/null
}

# The same, then builds everything, or only the $targets.
build() {
    local names
    read -ra names <<<"${targets:-all}"
    configure "$@" && echo "Building in $1/" &&
        cmake --build "$1" --parallel "$jobs" --target "${names[@]}"
}

passed=0 failed=() left_out=()

# step NAME NEEDS COMMAND...: runs COMMAND, if the function NEEDS can get its tools. A step that is
# left out is a failure only if RESTRIDE_CI is set.
step() {
    printf '\n== %s\n' "$1"
    local start=$SECONDS
    if ! "$2"; then
        left_out+=("$1")
    elif "${@:3}"; then
        passed=$((passed + 1))
    else
        failed+=("$1")
    fi
    echo "($((SECONDS - start)) s)"
}

# consider NAME NEEDS: the step check_NAME, unless the array `wanted` names only others.
wanted=()
consider() {
    [[ ${#wanted[@]} != 0 && " ${wanted[*]} " != *" $1 "* ]] || step "$1" "$2" "check_$1"
}

finish() {
    echo
    local name count=${#failed[@]}
    for name in "${left_out[@]}"; do echo "Left out, for lack of tools: $name"; done
    for name in "${failed[@]}"; do echo "Failed: $name"; done
    [ -z "${RESTRIDE_CI:-}" ] || count=$((count + ${#left_out[@]}))
    echo "$passed passed, $count failed"
    [ "$count" = 0 ] && [ "$passed" != 0 ]
}

# Those that the core's headers declare.
declared_functions() {
    sed -n 's/^RST_API .*\(rst_[a-z0-9_]*\)(.*/\1/p' include/restride{,_gles,_registry,_stream}.h | sort
}

has_llvmpipe() {
    compgen -G '/usr/lib*/*/dri/swrast_dri.so' >/dev/null &&
        compgen -G '/usr/share/glvnd/egl_vendor.d/*mesa*' >/dev/null
}

# Mesa's software renderer runs the tests' shaders where there is no GPU. Most run once, so
# they are done sooner if it does not optimise them.
need_mesa() {
    export MESA_SHADER_CACHE_DIR=$PWD/build/shader-cache GALLIVM_PERF=nopt
    need "libegl-dev libgles-dev" compiles "${CC:-cc}" GLES3/gl32.h -lEGL -lGLESv2 &&
        need "libegl-mesa0 libgl1-mesa-dri" has_llvmpipe
}

has_zink() {
    compgen -G '/usr/lib*/*/dri/zink_dri.so' >/dev/null &&
        compgen -G '/usr/share/vulkan/icd.d/lvp_icd*' >/dev/null
}

# Zink turns GL into Vulkan, which Mesa's lavapipe runs.
need_zink() {
    need_library_tests && need "libgl1-mesa-dri mesa-vulkan-drivers libvulkan1" has_zink
}

need_mingw() {
    need gcc-mingw-w64-x86-64-win32 has x86_64-w64-mingw32-gcc
}

need_mpi() {
    need "libopenmpi-dev openmpi-bin" has mpicc && need openmpi-bin has mpirun
}

need_fftw() {
    need_mpi && need "libfftw3-mpi-dev libfftw3-dev" compiles mpicc fftw3-mpi.h -lfftw3_mpi -lfftw3
}

# on_ranks COUNT PROGRAM...: with Open MPI, on this machine alone, whatever its cores and its user.
on_ranks() {
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 \
        OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo \
        mpirun --oversubscribe --timeout 300 -n "$@"
}

# The libraries of the command's file formats.
has_formats() {
    compiles "${CC:-cc}" stdio.h -lzip -ljansson -ltiff -lz -lexpat -lpng -ljpeg
}

need_formats() {
    need "gcc libc6-dev" compiles "${CC:-cc}" stdio.h &&
        need "libzip-dev libjansson-dev libtiff-dev zlib1g-dev libexpat1-dev libpng-dev libjpeg-dev" \
            has_formats
}

need_sanitizers() {
    need clang has clang && need libclang-rt-dev compiles clang stddef.h -fsanitize=address &&
        need g++ has c++ && need_formats
}

# A sanitizer learns nothing from kernels that this CPU cannot run, and they are slow to compile.
runnable_kernels=-DRESTRIDE_MAX_ISA=$(grep -qsw avx512bw /proc/cpuinfo || echo avx2)

# shellcheck disable=SC2034
with_asan=(-DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None -DRESTRIDE_TESTS=ON -DRESTRIDE_FUZZ=ON
    "$runnable_kernels"
    "-DCMAKE_C_FLAGS=-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all")

need_core_tests() {
    need "gcc libc6-dev" compiles "${CC:-cc}" stdio.h &&
        need libcmocka-dev compiles "${CC:-cc}" stddef.h -lcmocka
}

need_library_tests() {
    need_core_tests && need_mesa
}

need_command_tests() {
    need_python && need_mesa && need_formats && need glslang-tools has glslangValidator
}

# run_examples PAGE COMMAND...: for each C program in a page of the manual, COMMAND gets its source,
# and must print what its comments promise.
run_examples() {
    local folder source
    folder=build/examples-of-$(basename "$1" .md)
    rm -rf "$folder" && mkdir "$folder"
    awk -v folder="$folder" '/^```/ { file = $0 == "```c" ? folder "/" NR ".c" : ""; next }
        file { print > file }' "$1"
    for source in "$folder"/*.c; do
        "${@:2}" "$source" >"$source.out"
        diff <(sed -n 's|.*/\* prints \(.*\) \*/|\1|p' "$source") "$source.out"
    done
}

need_release_tools() {
    need_python && need_mesa && need_mpi && need gcc has gcc && need g++ has c++ &&
        need abigail-tools has abidiff
}

# library_tests FOLDER [CMAKE OPTION...]: leaves out the tests whose names match $except.
library_tests() {
    build "$@" -DRESTRIDE_TESTS=ON &&
        (cd "$1" && ctest --parallel "$jobs" --output-on-failure -E "${except:-^$}")
}

# core_tests FOLDER [CMAKE OPTION...]: builds and runs only the tests that check the CPU engine
# against the reference.
core_tests() {
    local programs="test_kernels test_steps test_layouts test_choices test_chains test_in_place test_takes"
    targets=$programs build "$@" -DRESTRIDE_TESTS=ON &&
        (cd "$1" && ctest --parallel "$jobs" --output-on-failure --no-tests=error \
            -R "^(${programs// /|})")
}

# renderer_tests FOLDER RENDERER: a part of the random chains, through another of Mesa's shader
# compilers. With TEST_RENDERER, they fail if Mesa gives them any other.
renderer_tests() {
    targets=test_gles_chains build "$1" -DRESTRIDE_TESTS=ON &&
        (cd "$1" && LIBGL_ALWAYS_SOFTWARE=1 GALLIUM_DRIVER=$2 TEST_RENDERER=$2 \
            TEST_SCALE=${TEST_SCALE:-0.2} ctest --parallel "$jobs" --output-on-failure \
            --no-tests=error -R '^test_gles_chains')
}

# command_tests FOLDER [PYTEST OPTION...]
command_tests() {
    RESTRIDE=$PWD/$1/restride "$python" -m pytest -q -n "$jobs" tests/command "${@:2}"
}
