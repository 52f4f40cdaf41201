"""Real output of R, which r_printouts/make.R printed from simulated data."""

import re
from pathlib import Path

import pandas as pd
import pytest

import reportgen

FOLDER = Path(__file__).parent / "r_printouts"
DATA = pd.read_csv(FOLDER / "data.csv")
FAMILIES = {"y": "gaussian", "event": "binomial", "count": "poisson"}
FOR_REVIEW = {"ordered-by-the-author", "robust"}
NAMES = sorted(path.stem for path in FOLDER.glob("*.txt"))


def checked(path, data=DATA, **options):
    formula = path.read_text("utf-8").splitlines()[0]
    family = FAMILIES[formula.split()[0]]
    audit = reportgen.audit(data, formula=formula, family=family, reported=path, **options)
    return audit.to_dict()["checks"]["reproduction"]


def with_sign_flipped(name, row, tmp_path):
    def flip(found):
        return found[1] + ("" if found[2] else "-")

    text = (FOLDER / f"{name}.txt").read_text("utf-8")
    (tmp_path / "fit.txt").write_text(re.sub(rf"(?m)^({re.escape(row)} +)(-?)(?=\d)", flip, text), "utf-8")
    return tmp_path / "fit.txt"


@pytest.mark.parametrize("name", sorted(set(NAMES) - FOR_REVIEW))
def test_a_right_printout_passes_and_fails_on_other_data(name):
    check = checked(FOLDER / f"{name}.txt")
    assert check["status"] == "pass"
    stated = [each for each in check["coefficients"] if each["reported"] is not None]
    assert {each["result"] for each in stated} == {"agrees"}
    assert {each["se_result"] for each in stated} in ({"agrees"}, {None})
    assert checked(FOLDER / f"{name}.txt", DATA[3:])["status"] == "fail"


@pytest.mark.parametrize("name", ["knitr", "wrapped", "tidy", "etable", "aliased", "sum", "quasipoisson"])
def test_standard_errors_are_compared(name):
    rows = [each for each in checked(FOLDER / f"{name}.txt")["coefficients"] if each["reported"]]
    assert [each["reported_se"] for each in rows] == pytest.approx(
        [each["refit_se"] for each in rows], rel=0.005
    )


@pytest.mark.parametrize("name", ["aliased", "aliased-left-out"])
@pytest.mark.parametrize("row", ["(Intercept)", "x", "z", "east", "west"])
def test_a_flipped_sign_among_aliased_columns_is_found(name, row, tmp_path):
    check = checked(with_sign_flipped(name, row, tmp_path))
    differing = [each["name"] for each in check["coefficients"] if each["result"] == "differs"]
    assert (check["status"], differing) == ("fail", [row.strip("()")])


def test_robust_errors_are_for_review_until_the_audit_uses_them():
    assert checked(FOLDER / "robust.txt")["status"] == "review"
    assert checked(FOLDER / "robust.txt", cov="HC3")["status"] == "pass"


def test_an_order_that_the_data_do_not_record_is_for_review():
    levels = ["bronze", "silver", "gold", "platinum"]
    check = checked(FOLDER / "ordered-by-the-author.txt")
    assert (check["status"], check["assumed_orders"]) == ("review", [{"column": "grade", "levels": levels}])
    ordered = DATA.assign(grade=pd.Categorical(DATA.grade, levels, ordered=True))
    assert checked(FOLDER / "ordered-by-the-author.txt", ordered)["status"] == "pass"


@pytest.mark.parametrize("row", ["size.L", "size.Q", "ordered(g).L", "x:size.L"])
def test_a_flipped_polynomial_contrast_never_passes(row, tmp_path):
    assert checked(with_sign_flipped("ordered", row, tmp_path))["status"] in ("review", "fail")
