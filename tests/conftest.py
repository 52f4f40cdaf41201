import os

# The tests run side by side on small tables, where the linear algebra's own threads only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from reportgen.engine.rows import sweep
from reportgen.inputs.tables import limits

pytest.register_assert_rewrite("support")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def in_small_pieces(monkeypatch):
    """Call it to make every later table many parts, and every part many blocks."""

    def shrink():
        monkeypatch.setattr(limits, "PART_BYTES", 1_500)
        monkeypatch.setattr(sweep, "BLOCK_ROWS", (7, 7))

    return shrink
