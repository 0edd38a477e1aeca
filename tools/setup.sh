#!/bin/bash
# Installs what is missing for the goals named, and nothing else. `make setup` calls it.
# System packages come from apt, which alone needs root; Python's go into .venv.
set -euo pipefail

readonly NVSHMEM_VERSION=3.4.5 CCCL_VERSION=13.3.5.0.6
readonly GOALS=" $* "

wants() { [[ $GOALS == *" $1"[\ -]* ]]; }
has() { command -v "$1" >/dev/null; }
links() { "$MAKE" CUDA=no "$BUILD/found/$1" >/dev/null 2>&1; }

fail() {
    printf 'setup: %s\n' "$@" >&2
    exit 1
}

missing=()

# need DEBIAN_PACKAGES CHECK [ARGUMENT...]
need() {
    local packages
    read -ra packages <<<"$1"
    "${@:2}" || missing+=("${packages[@]}")
}

install_missing() {
    ((${#missing[@]})) || return 0
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    echo "setup: installing ${missing[*]}"
    if ! { has apt-get && has "${apt[0]}" && "${apt[@]}" update &&
        "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null; }; then
        fail "could not install these (Debian's names): ${missing[*]}" \
            "without root, take them from modules, Spack or conda: see docs/install.md"
    fi
    missing=()
}

# Libraries are tried with the compiler, so that comes first.
set_up_system() {
    need 'gcc g++ libc6-dev libopenmpi-dev openmpi-bin' links MPI
    need python3 has "$PYTHON"
    install_missing

    need libhwloc-dev links HWLOC
    need libyaml-dev links YAML
    need zlib1g-dev links ZLIB
    if wants test || wants lint; then
        need libcmocka-dev links CMOCKA
    fi
    if wants lint; then
        need clang-format has clang-format
        need clang-tidy has clang-tidy
        need shellcheck has shellcheck
    fi
    if wants fuzz; then
        need 'clang libclang-rt-dev' clang_builds -fsanitize=fuzzer
    fi
    if wants lint || wants fuzz; then
        need 'clang libomp-dev' clang_builds -fopenmp -shared -include omp.h
    fi
    install_missing

    # Only `partition: graph` needs METIS, so a machine that cannot get it still builds.
    [[ ${METIS:-} == no ]] || need libmetis-dev links METIS
    (install_missing) || echo "setup: going on without METIS, so matrix files are split by rows" >&2
    missing=()
}

clang_builds() {
    echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
        clang "$@" -x c - -o "$BUILD/found/clang" 2>/dev/null
}

# Prints those of the requirements that $PYTHON has no package for.
absent_packages() {
    "$PYTHON" - "$@" <<'PYTHON'
import importlib.metadata, sys
for requirement in sys.argv[1:]:
    try:
        importlib.metadata.version(requirement.partition("==")[0])
    except importlib.metadata.PackageNotFoundError:
        print(requirement)
PYTHON
}

enter_venv() {
    if [[ ! -x .venv/bin/pip ]]; then
        need python3-venv "$PYTHON" -c 'import ensurepip' 2>/dev/null
        install_missing
        "$PYTHON" -m venv --system-site-packages .venv
    fi
    PYTHON=.venv/bin/python3
}

pip_install() {
    echo "setup: pip install $*"
    "$PYTHON" -m pip install --quiet --disable-pip-version-check "$@" ||
        fail "pip failed; without a network, set PYTHON to a Python that has these packages"
}

set_up_python() {
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "$PYTHON is older than 3.10: load a Python module, or set PYTHON"
    local wanted=(numpy pandas matplotlib PyYAML) absent
    if wants test; then
        wanted+=(pytest scipy)
    fi
    if wants lint; then # pinned, because a new linter finds new things
        wanted+=('ruff==0.17.*' 'mypy==2.5.*' pandas-stubs types-PyYAML types-setuptools)
    fi
    [[ $(absent_packages "${wanted[@]}") ]] || return 0
    if wants test; then # a help, and so no reason by itself to fetch anything
        wanted+=(pytest-xdist)
    fi
    enter_venv
    mapfile -t absent < <(absent_packages "${wanted[@]}")
    ((${#absent[@]} == 0)) || pip_install "${absent[@]}"
}

cuda_major() {
    "${CUDA_HOME:+$CUDA_HOME/bin/}nvcc" --version 2>/dev/null | grep -oP 'release \K[0-9]+' ||
        /usr/local/cuda/bin/nvcc --version 2>/dev/null | grep -oP 'release \K[0-9]+'
}

# fetch_wheel FOLDER REQUIREMENT
fetch_wheel() {
    "$PYTHON" -m pip --version &>/dev/null || enter_venv
    pip_install --no-deps --target "$@"
}

fetch_nvshmem() {
    [[ ! -d .deps/nvidia/nvshmem ]] || return 0
    local major
    major=$(cuda_major) || fail "NVSHMEM needs the CUDA toolkit: put nvcc on PATH, or set CUDA_HOME"
    fetch_wheel .deps "nvidia-nvshmem-cu$major==$NVSHMEM_VERSION"
}

# In a folder of its own, because pip does not add to the `nvidia` of another wheel.
fetch_cccl() {
    [[ ! -d .deps/cccl/nvidia ]] || return 0
    (($(cuda_major || echo 0) >= 12)) || fail "the newest CCCL needs CUDA 12 or later: put its nvcc on PATH"
    fetch_wheel .deps/cccl "nvidia-cuda-cccl==$CCCL_VERSION"
}

set_up_system
set_up_python
if wants nvshmem; then
    fetch_nvshmem
fi
if wants cccl; then
    fetch_cccl
fi
if [[ -e /dev/nvidiactl ]] && ! cuda_major >/dev/null; then
    echo "setup: this machine has a GPU but no CUDA toolkit, so only the cpu variants will be" \
        "built; docs/install.md says how to get one" >&2
fi
