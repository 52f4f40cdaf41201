import pandas as pd
import pytest

from reportgen.inputs.reported.covariance import read_covariance
from reportgen.inputs.tables.base import Reading
from reportgen.record.checks import ReportedValue

NAMES = ["Intercept", "a", "b"]
MATRIX = [[4.0, -0.5, 0.25], [-0.5, 2.0, 0.75], [0.25, 0.75, 3.0]]
TABLE = pd.DataFrame(MATRIX, columns=NAMES).assign(name=NAMES, model="MODEL1", remark=["", "checked", ""])


@pytest.mark.parametrize(
    "columns",
    [["b", "a", "Intercept", "name"], ["name", *NAMES, "remark"], ["model", "name", *NAMES]],
    ids=["names last", "remarks", "text before the names"],
)
def test_the_names_are_found_among_other_columns_of_text(columns, tmp_path):
    TABLE[columns].to_csv(tmp_path / "v.csv", index=False)
    values = [ReportedValue(name, 1.0) for name in NAMES]
    assert read_covariance(tmp_path / "v.csv", values, Reading()).tolist() == MATRIX
