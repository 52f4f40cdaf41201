import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.inputs.tables.base import Role

HEADER = "firm,year,sales,staff,margin\n"
ROWS = [
    "Shell,2020,120.5,31,0.11\n",
    "BP,2021,98.25,27,0.35\n",
    "Eni,2020,61,19,0.2\n",
    "Omv,2022,33.5,8,0.4\n",
    "Mol,2021,20,11,0.15\n",
]
TABLE = HEADER + "".join(ROWS)
SALES = [120.5, 98.25, 61, 33.5, 20]


@pytest.mark.parametrize(
    "content",
    [
        TABLE + "Total,,333.25,96,0.22\n",
        TABLE + "Grand total,,333,96,\n",
        TABLE + ",Total,333.25,96,\n",
        TABLE + ",,333.25,96,\n",
        TABLE + "Europe,,333.25,96,\n",
        TABLE + "Total,,333.25,96,\nAverage,,66.65,19.2,0.242\n",
        HEADER + "Total,,333.25,96,\n" + "".join(ROWS),
        "".join([HEADER, *ROWS[:2], "Subtotal,,218.75,58,\n", *ROWS[2:], "Subtotal,,114.5,38,\n"])
        + "Total,,333.25,96,\n",
    ],
)
def test_totals_are_left_out(content, read, saved):
    got = read(saved(content), {"sales": Role.NUMBER, "year": Role.NUMBER})
    assert got["sales"] == SALES
    assert "of totals" in got.notes


def test_totals_show_in_columns_that_the_model_does_not_use(read, saved):
    assert len(read(saved(TABLE + "Total,,333.25,96,0.22\n"), {"margin": Role.NUMBER})["margin"]) == 5


@pytest.mark.parametrize("totals", ["", "Total,,473.25,136,\n"])
def test_a_firm_called_total_stays(totals, read, saved):
    assert read(saved(TABLE + "Total,2022,140,40,0.3\n" + totals))["sales"] == [*SALES, 140]


def test_the_totals_of_a_frame(read):
    frame = pd.DataFrame({"sales": SALES, "staff": [31, 27, 19, 8, 11]})
    frame.loc["Total"] = frame.sum()
    assert read(frame)["sales"] == SALES


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [-1, 1, -1, 1, 0], "b": [-1, -1, 1, 1, 0]},
        {"a": [1, -1, 1, -1, 1, 1], "b": [1, 1, -1, -1, 1, 1]},
        {"a": [2**k for k in range(14)], "b": [0.3 * 2**k for k in range(14)]},
        {"a": [1, 2, 3, 6], "b": [4, 1, 7, 2]},
    ],
)
def test_a_last_row_that_is_a_sum_by_chance_stays(columns, read):
    assert read(columns).values == columns


def audited_rows(tmp_path, data, formula="y ~ a"):
    data.to_csv(tmp_path / "data.csv", index=False)
    return reportgen.audit(tmp_path / "data.csv", formula).record.rows.used


def measurements():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "name": [f"unit {k}" for k in range(60)],
            "a": rng.uniform(5, 50, 60),
            "y": rng.uniform(100, 900, 60),
        }
    ).round(2)


@pytest.mark.parametrize(
    "closing",
    [
        {"Total": "sum", "Mean": "mean", "Min": "min", "Max": "max"},
        {"Mean": "mean", "SD": "std", "Median": "median", "Count": "count"},
        {"All": "sum", "Average": "mean"},
    ],
)
def test_a_closing_block_of_statistics_is_not_data(tmp_path, closing):
    data = measurements()
    block = data[["a", "y"]].agg(list(closing.values())).round(2).assign(name=list(closing))
    assert audited_rows(tmp_path, pd.concat([data, block])) == 60


def test_a_first_row_for_all_is_not_data(tmp_path):
    data = measurements()
    assert audited_rows(tmp_path, pd.concat([data[["a", "y"]].agg(["sum"]).assign(name="All"), data])) == 60


def test_people_named_like_statistics_stay(tmp_path):
    data = measurements()
    data.loc[57:, "name"] = ["Max", "Min", "Count Basie"]
    assert audited_rows(tmp_path, data) == 60


def test_a_stale_total_is_refused(tmp_path):
    data = measurements()
    with pytest.raises(reportgen.ReportgenError, match="not add up"):
        audited_rows(tmp_path, pd.concat([data, data[:55][["a", "y"]].agg(["sum"]).assign(name="Total")]))


@pytest.mark.parametrize("seed", range(40))
def test_a_category_called_total_is_not_summed_by_chance(tmp_path, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "op": rng.choice(["Total knee", "Partial knee"], 200),
            "a": rng.integers(0, 5, 200),
            "y": rng.integers(1, 7, 200),
        }
    )
    assert audited_rows(tmp_path, data, "y ~ a + op") == 200
