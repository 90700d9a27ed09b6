import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.tiny_encoder import write_encoder

# Seeded, and with no deadline, as a first example may have to wait for the compiler.
settings.register_profile(
    "sortal",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("sortal")
os.environ["SORTAL_CACHE"] = "off"  # No test touches the user's own.


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets and samples."""
    folder = Path(os.environ.get("SORTAL_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the public data sets are absent: set SORTAL_SHARED to their folder")
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a made-up encoder."""
    return str(write_encoder(tmp_path_factory.mktemp("encoders") / "tiny"))
