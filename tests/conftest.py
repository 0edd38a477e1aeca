"""Fixtures and marks that every end-to-end test shares."""

import os
from pathlib import Path

import pytest

from harness import Harness, has_gpu


def pytest_collection_modifyitems(items):
    needing_gpu = [item for item in items if item.get_closest_marker("gpu")]
    if needing_gpu and not has_gpu():
        for item in needing_gpu:
            item.add_marker(pytest.mark.skip(reason="needs a GPU"))


@pytest.fixture
def bench(tmp_path):
    return Harness(tmp_path)


@pytest.fixture(scope="session")
def data():
    """The folder of public matrices and topologies."""
    if not os.environ.get("RANKBENCH_TEST_DATA"):
        pytest.skip("RANKBENCH_TEST_DATA does not name the public test files")
    return Path(os.environ["RANKBENCH_TEST_DATA"]).resolve()
