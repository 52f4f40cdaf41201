import json

import pytest
from support import BOTH, TEN_MONTHS

import reportgen


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """The ten months' report in each format that carries a record."""
    folder = tmp_path_factory.mktemp("reports")
    paths = {kind: folder / f"audit.{kind}" for kind in ("pdf", "html", "json", "eml")}
    reportgen.audit(TEN_MONTHS, BOTH).save(*paths.values())
    return paths


@pytest.fixture
def edited(tmp_path):
    """Call it with a JSON report and a function that changes its record, for the path of a changed copy."""

    def edit(path, change):
        record = json.loads(path.read_text("utf-8"))
        change(record)
        (tmp_path / "edited.json").write_text(json.dumps(record))
        return tmp_path / "edited.json"

    return edit
