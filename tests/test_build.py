"""The Makefile and the set-up, against a stand-in for apt."""

import os
import shutil
import sys

import pytest

from making import made, make


@pytest.fixture
def build(tmp_path):
    """The arguments that compile one small file in a folder of its own."""
    return [f"BUILD={tmp_path}/build", f"{tmp_path}/build/bench/exit.c.o"]


class Apt:
    def __init__(self, folder):
        self.folder, self.log = folder, folder / "apt.log"
        self.env = {"PATH": f"{folder}:{os.environ['PATH']}", "PYTHON": sys.executable}
        self.script("sudo", 'exec "$@"')
        self.acts(":")

    def script(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def acts(self, action):
        self.script("apt-get", f'echo "$@" >>{self.log}\n{action}')

    def installed(self):
        words = self.log.read_text().split() if self.log.exists() else []
        return {word for word in words if word[0] != "-"} - {"update", "install"}


@pytest.fixture
def apt(tmp_path):
    return Apt(tmp_path)


def test_an_object_is_rebuilt_just_when_its_flags_change(build):
    compiled = "  CC    bench/exit.c\n"
    assert made(*build) == compiled
    assert made(*build) == ""
    assert made(*build, "CFLAGS=-O1 -DNOTE='\"a b\"'") == compiled
    assert "-fsanitize=address,undefined" in made(*build, "SANITIZE=1", "V=1")


@pytest.mark.parametrize(
    ("override", "remedy"),
    [("MPICC=absent", "set MPICC"), ("YAML_LIBS=-labsent", "set YAML_CFLAGS and YAML_LIBS")],
)
def test_what_is_missing_is_named_before_anything_compiles(build, override, remedy):
    process = make(*build, override)
    assert (process.returncode, process.stdout) == (2, "")
    assert remedy in process.stderr


def test_the_tests_ignore_installed_pytest_plug_ins(tmp_path):
    (tmp_path / "intruder.py").write_text("raise SystemExit('a plug-in was loaded')")
    (package := tmp_path / "intruder-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: intruder\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[pytest11]\nintruder = intruder\n")
    env = {"PYTHONPATH": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""}
    built = ["all", tmp_path / "rankbench-faulty"]
    built += [tmp_path / f"tests/unit/test_{name}" for name in ("split", "distributed")]
    flags = "PYTEST_FLAGS=--collect-only tests/test_build.py"
    arguments = [f"BUILD={tmp_path}", "CUDA=no", flags, *(f"--assume-old={goal}" for goal in built)]
    assert "tests collected" in made("test-end-to-end", *arguments, env=env)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the CUDA toolkit")
def test_a_chosen_cub_takes_the_place_of_the_toolkits(tmp_path):
    target = [f"BUILD={tmp_path}/build", f"{tmp_path}/build/bench/place/cub_version.cu.o"]
    target += ["CUDA=yes", f"CCCL_HOME={tmp_path}"]
    assert "CCCL_HOME lacks" in make(*target).stderr
    (tmp_path / "include/cub").mkdir(parents=True)
    (tmp_path / "include/cub/version.cuh").write_text("#error the chosen one\n")
    assert "#error the chosen one" in make(*target).stderr


def test_setup_leaves_a_complete_machine_alone(build, apt):
    assert made("setup", *build, "CMOCKA_LIBS=-labsent", env=apt.env) == "  CC    bench/exit.c\n"
    assert not apt.log.exists()


def test_setup_installs_only_what_is_missing(build, apt):
    made("setup", build[0], "YAML_LIBS=-labsent", env=apt.env)
    assert apt.installed() == {"libyaml-dev"}


def test_goals_see_what_setup_installed(build, apt, tmp_path):
    mpicc = shutil.which(os.environ.get("MPICC", "mpicc"))
    apt.script("packaged", f'exec {mpicc} "$@"')
    apt.acts(f"cp {tmp_path}/packaged {tmp_path}/late-mpicc")
    assert "bench/exit.c" in made("setup", *build, "MPICC=late-mpicc", env=apt.env)
    assert "libopenmpi-dev" in apt.installed()
    assert "libhwloc-dev" not in apt.installed()


def test_setup_without_root_names_the_other_ways(build, apt):
    apt.acts("exit 100")
    process = make("setup", *build, "HWLOC_LIBS=-labsent", env=apt.env)
    assert process.returncode == 2
    assert "libhwloc-dev" in process.stderr
    assert "modules, Spack or conda" in process.stderr
    assert "bench/exit.c" not in process.stdout
