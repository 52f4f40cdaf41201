"""Embedded data read back as the columns that were audited."""

import numpy as np
import pandas as pd
import pytest
from support import normal

import reportgen
from reportgen.inputs.export import export
from reportgen.inputs.job import job_for, read
from reportgen.inputs.tables import open_table, table_from_bytes
from reportgen.inputs.tables.base import Labels
from reportgen.record.model import RowStructure
from reportgen.record.options import Options


def cells(data, key):
    [values] = [part.load()[key] for part in data.parts]
    if isinstance(values, Labels):
        return [values.levels[code] for code in values.codes]
    return values.tolist()


@pytest.mark.parametrize("formula", ["y ~ shift + flag", "y ~ I(shift * 2) + single"])
def test_codes_and_people_survive(formula, tmp_path):
    frame = pd.DataFrame(
        {
            "y": [1.5, 2.5, 0.25, 8.0],
            "shift": [10, 0, 0, 10],
            "flag": [0, 1, 1, 0],
            "single": np.float32([0.1, 0.7, 0.3, 0.2]),
            "dutyNurse": ["Ada Okoro", "Ben Lind"] * 2,
        }
    )
    frame.to_stata(tmp_path / "d.dta", write_index=False, value_labels={"shift": {0: "Night", 10: " Day"}})
    job = job_for(
        open_table(tmp_path / "d.dta"),
        Options(formula=formula, by="shift", time="shift", cov="cluster:dutynurse"),
    )
    request, names = job.request(), ["y", "shift", "flag", "single", "dutynurse"]
    audited = read(job.table, request)
    embedded = read(table_from_bytes(export(job, RowStructure()), "data"), request)
    assert audited.columns[request.label_key("shift")].level_codes == {"Night": "0", "Day": "10"}
    assert audited.columns["dutynurse"].identifies_people
    assert embedded.columns == audited.columns
    assert table_from_bytes(export(job, RowStructure()), "data").names == [
        name for name in names if name in request.wanted
    ]
    assert all(cells(embedded, key) == cells(audited, key) for key in audited.columns)


@pytest.mark.parametrize("seed", range(12))
def test_a_report_verifies_against_the_data_that_it_carries(seed, tmp_path):
    """The units' evidence is near the limit, which depends on how many unused columns were tried."""
    rng, data = np.random.default_rng(seed), normal(160, "x y", seed)
    for name in ("region", "channel", "product", "lot", "store", "team"):
        codes = rng.integers(0, 8, 160)
        data[name] = [f"{name} {code}" for code in codes]
    data["y"] += data.x * (0.5 + 0.25 * rng.normal(size=8)[codes])
    data["team"] = [f"team {k % 8}" for k in range(160)]
    data["week"] = np.arange(160) // 8
    data["y"] += np.sin(data.week / 2) / 2
    data["x"] += np.sin(data.week / 2) / 2
    reportgen.audit(data, "y ~ x", embed_data=True).save(tmp_path / "audit.html")
    assert reportgen.verify(tmp_path / "audit.html")
