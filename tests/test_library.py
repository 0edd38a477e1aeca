"""The libraries as they are installed. tests/library has the tests of its calls."""

import ctypes
import os
import re
import shutil
import subprocess

import pytest

from harness import BINARY, ROOT, has_gpu
from making import made, output_of

pytestmark = pytest.mark.xdist_group("library")

LIBRARY = BINARY.parent / "librankbench.so.1"
WARNINGS = "-Wall -Wextra -Werror"
HEADERS = sorted((ROOT / "include/rankbench").glob("*.h"))


def install(folder, goal, *arguments, **options):
    """Into a prefix with a space in its name, which is then moved."""
    made(goal, f"PREFIX={folder}/first", *arguments, **options)
    return (folder / "first").rename(folder / "my tools")


@pytest.fixture(scope="module")
def this_build(tmp_path_factory):
    built = BINARY.parent.glob("*rankbench*.so*")
    kept = [f"BUILD={BINARY.parent}", *(f"--assume-old={file}" for file in built)]
    has_cuda = "libcudart" in output_of("ldd", LIBRARY)
    return install(tmp_path_factory.mktemp("prefix"), "install-mpi-library", *kept, cuda=has_cuda)


@pytest.fixture(scope="module")
def without_cuda(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    return install(folder, "install-library", f"BUILD={folder}/build", "MPICC=absent")


def by_pkg_config(prefix, folder, env):
    output_of("make", cwd=folder, env=env | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})
    return folder


def by_cmake(prefix, folder, env):
    output_of("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder, env=env)
    output_of("cmake", "--build", "build", cwd=folder, env=env)
    return folder / "build"


def build_outside(prefix, name, tmp_path, build=by_pkg_config):
    """The folder that then holds the example's program."""
    sanitized = "libasan" in output_of("ldd", prefix / "lib/librankbench.so")
    flags = WARNINGS + (" -fsanitize=address,undefined" if sanitized else "")
    folder = shutil.copytree(prefix / "share/rankbench/examples" / name, tmp_path / "example")
    return build(prefix, folder, os.environ | {"CFLAGS": flags, "FFLAGS": flags, "MAKEFLAGS": ""})


@pytest.fixture(params=[("pkg-config", by_pkg_config), ("cmake", by_cmake)], ids=lambda p: p[0])
def build_example(request, tmp_path):
    tool, build = request.param
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")

    return lambda prefix, name="library": build_outside(prefix, name, tmp_path, build)


def run(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=False, **options
    )


@pytest.mark.gpu
def test_the_example_finds_its_eigenvalue(this_build, build_example):
    process = run(build_example(this_build) / "eigenvalue")
    assert process.returncode == 0, process.stderr
    assert float(process.stdout.split()[1].rstrip(",")) == pytest.approx(2 + 13**0.5, abs=1e-10)


def test_without_a_gpu_the_example_builds_and_names_the_cause(this_build, build_example):
    if has_gpu():
        pytest.skip("needs a machine without a GPU")
    process = run(build_example(this_build) / "eigenvalue")
    assert (process.returncode, process.stdout) == (1, "")
    assert re.fullmatch(r"eigenvalue: .*CUDA.*\n", process.stderr)


def test_without_cuda_the_example_builds_and_says_so(without_cuda, build_example):
    process = run(build_example(without_cuda) / "eigenvalue")
    assert (process.returncode, process.stdout) == (1, "")
    assert "built without CUDA" in process.stderr


def test_nvcc_takes_the_flags_of_pkg_config(this_build, tmp_path):
    libraries = output_of("ldd", LIBRARY)
    if not shutil.which("nvcc") or "libcudart" not in libraries or "libasan" in libraries:
        pytest.skip("needs nvcc, and a build with CUDA and without sanitizers")
    folder = shutil.copytree(this_build / "share/rankbench/examples/library", tmp_path / "example")
    # nvcc passes its linker's arguments on without quotes, so the prefix must have no space.
    prefix = shutil.copytree(this_build, tmp_path / "prefix")
    by_pkg_config(prefix, folder, os.environ | {"CC": "nvcc", "CFLAGS": "-O2"})
    assert f"{prefix}/lib" in output_of("ldd", folder / "eigenvalue")


@pytest.mark.gpu
def test_the_cg_example_prints_one_solution_on_any_ranks(this_build, build_example, bench):
    program = build_example(this_build, "library-cg") / "poisson"
    one, three = (run("mpirun", "-n", n, program, env=bench.environment()) for n in "13")
    assert (one.returncode, three.returncode) == (0, 0), one.stderr + three.stderr
    assert one.stdout == three.stdout
    rough, fine = (float(line.split()[-1]) for line in one.stdout.splitlines())
    assert fine < 1e-8 < rough


def test_without_a_gpu_the_cg_example_ends_on_all_ranks(this_build, build_example, bench):
    program = build_example(this_build, "library-cg") / "poisson"
    process = run("mpirun", "-n", "3", program, env=bench.environment())
    assert (process.returncode, process.stdout) == (1, "")
    assert re.search(r"poisson: .*CUDA", process.stderr)


needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")


@needs_fortran
@pytest.mark.gpu
def test_the_fortran_example_solves_its_rod(this_build, tmp_path):
    process = run(build_outside(this_build, "library-fortran", tmp_path) / "rod")
    assert process.returncode == 0, process.stdout + process.stderr
    assert float(process.stdout.split()[-1]) < 1e-9


@needs_fortran
@pytest.mark.parametrize("build", ["this_build", "without_cuda"])
def test_without_a_gpu_the_fortran_example_names_the_cause(request, build, tmp_path):
    folder = build_outside(request.getfixturevalue(build), "library-fortran", tmp_path)
    process = run(folder / "rod")
    assert (process.returncode, process.stdout) == (1, "")
    assert re.search(r"rod: .*CUDA", process.stderr)


@needs_fortran
def test_the_fortran_module_agrees_with_the_headers(tmp_path):
    """gfortran writes the module's types as C, and C holds them against the real ones."""
    module = ROOT / "include/rankbench/rankbench.f90"
    text = output_of("gfortran", "-fc-prototypes", "-fsyntax-only", module, cwd=tmp_path)
    structs = re.findall(r"typedef struct (rb_\w+) \{(.*?)\}", text, re.DOTALL)
    constants = re.findall(r"(RB_\w+) = (-?\d+)", module.read_text())
    assert len(structs) == module.read_text().count("type, bind(c)")
    lines = ["#include <rankbench/distributed.h>"]
    facts = [f"{name} == {value}" for name, value in constants]
    for name, members in structs:
        lines.append(f"struct f_{name} {{{members}}};")
        facts.append(f"sizeof(struct {name}) == sizeof(struct f_{name})")
        facts += [
            f"offsetof(struct {name}, {member}) == offsetof(struct f_{name}, {member})"
            for member in re.findall(r"(\w+)(?:\[\d+\]|\)\(\))?;", members)
        ]
    lines += [f'_Static_assert({fact}, "");' for fact in facts]
    flags = ["-fsyntax-only", "-xc", "-I", ROOT / "include"]
    output_of("mpicc", *flags, "-", input="\n".join(lines))
    bound = re.findall(r"(?:function|subroutine) (rb_\w+)\(.*bind", module.read_text())
    assert set(bound) <= declared_functions(with_mpi=True)


def declared_functions(with_mpi):
    """Those of plugin.h are in the program."""
    others = {"plugin.h"} if with_mpi else {"plugin.h", "distributed.h"}
    text = "".join(header.read_text() for header in HEADERS if header.name not in others)
    return set(re.findall(r"^\w[\w ]*[ *](rb_\w+)\(", text, re.MULTILINE))


def exported_by(library):
    symbols = output_of("nm", "--dynamic", "--defined-only", "--format=posix", library)
    return {line.split()[0] for line in symbols.splitlines()}


def test_without_cuda_every_call_says_so(without_cuda):
    library = ctypes.CDLL(without_cuda / "lib/librankbench.so")
    library.rb_status_message.restype = ctypes.c_char_p
    for name in declared_functions(with_mpi=False) - {"rb_status_message", "rb_workspace_bytes"}:
        status = getattr(library, name)(*[None] * 6)
        assert name.endswith("destroy") or b"without CUDA" in library.rb_status_message(status)


@pytest.mark.parametrize("build", ["this_build", "without_cuda"])
def test_it_exports_just_its_headers_functions_and_needs_no_mpi(request, build):
    library = request.getfixturevalue(build) / "lib/librankbench.so"
    assert exported_by(library) == declared_functions(with_mpi=False)
    assert "mpi" not in output_of("objdump", "--private-headers", library).replace(str(library), "")
    assert not re.search("MPI|omp_", output_of("nm", "--dynamic", "--undefined-only", library))


def test_the_mpi_library_has_every_function(this_build):
    assert exported_by(this_build / "lib/librankbench-mpi.so") == declared_functions(with_mpi=True)


@pytest.mark.parametrize("language", [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]])
def test_each_header_compiles_alone(without_cuda, language):
    for header in HEADERS:
        installed = without_cuda / "include/rankbench" / header.name
        compiler = ["mpicc", "-DOMPI_SKIP_MPICXX"] if header.stem == "distributed" else ["cc"]
        strict = ["-fsyntax-only", *WARNINGS.split(), "-pedantic"]
        output_of(*compiler, *language, *strict, "-I", without_cuda / "include", installed)
