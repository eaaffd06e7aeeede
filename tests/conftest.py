import compileall
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    """A hundred tests start the command, and each would compile it where no bytecode is kept."""
    compileall.compile_dir(Path(__file__).parent.parent / "browsegraph", quiet=2)


@pytest.fixture
def write(tmp_path):
    """Write a file with exactly these bytes, or this text as UTF-8, and give its path."""

    def write(content, name="input.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
