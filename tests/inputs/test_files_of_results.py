"""Files as Stata, SPSS, SAS and Excel lay them out. Every figure in them is from statsmodels."""

import json
import random
import re
import time

import docx
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf
from statsmodels.iolib.summary2 import summary_col
from support import document

import reportgen
from reportgen import ReportgenError
from reportgen.inputs.reported import documents, read_reported
from reportgen.inputs.tables.base import Reading

FORMULA = "rent ~ area + floor"


@pytest.fixture(scope="module")
def flats():
    draw, n = np.random.default_rng(5), 60
    frame = pd.DataFrame({"area": draw.uniform(30, 120, n).round(1), "floor": draw.integers(0, 5, n)})
    frame = frame.assign(block=np.arange(n) % 6, lift=draw.choice(["no", "yes"], n))
    return frame.assign(
        rent=(1200 + 9 * frame.area + 20 * frame.floor + 30 * frame.block + draw.normal(0, 40, n)).round(),
        bills=(frame.area + draw.normal(0, 9, n)).round(),
    )


@pytest.fixture(scope="module")
def fits(flats):
    """The audited model stands between a smaller one, and one of another outcome."""
    return [smf.ols(each, flats).fit() for each in ("rent ~ area", FORMULA, "bills ~ area + floor")]


def rows(fit, constant):
    names = [constant if name == "Intercept" else name for name in fit.params.index]
    return list(zip(names, fit.params, fit.bse, strict=True))


def stata(fit, outcome=None, names=()):
    outcome, (first, *others) = outcome or fit.model.endog_names, rows(fit, "_cons")
    lines = [
        f"Linear regression{'Number of obs':>44}     = {fit.nobs:10,.0f}",
        "-" * 78,
        f"{outcome:>12} | Coefficient  Std. err.      t    P>|t|     [95% conf. interval]",
        "-" * 13 + "+" + "-" * 64,
    ]
    for name, b, se in (*others, first):
        lines.append(f"{dict(names).get(name, name):>12} | {b:10.7g} {se:10.7g}   3.50   0.000   1.5   2.5")
    return "\n".join([*lines, "-" * 78, "", ""])


def smcl(fits):
    text, bar = "{smcl}\n{com}{sf}{ul off}{txt}{.-}\n", "{col 14}{c |}"
    for fit in fits:
        text += "{txt}{col 49}Number of obs{col 67}= {res}        60\n{hline 13}{c TT}{hline 64}\n"
        text += f"{fit.model.endog_names:>12}{bar}      Coef.{{col 26}}   Std. Err.{{col 38}}  t\n"
        text += "{hline 13}{c +}{hline 11}{hline 53}\n"
        for name, b, se in rows(fit, "_cons"):
            text += f"{{txt}}{{space 3}}{name}{bar}{{res}}{{space 2}}{b:9.7g}{{col 28}}{se:9.7g} 1.00\n"
        text += "{txt}{hline 13}{c BT}{hline 64}\n{res}{...}\n"
    return text


def journal(fits):
    """As outreg2 and esttab set models side by side."""
    grid = [["", "(1)", "(2)", "(3)"], ["VARIABLES", *(fit.model.endog_names for fit in fits)], [""] * 4]
    for name in ("area", "floor", "Intercept"):
        cells = [(fit.params.get(name), fit.bse.get(name)) for fit in fits]
        grid.append([name.replace("Intercept", "Constant"), *(f"{b:,.3f}***" if b else "" for b, _ in cells)])
        grid.append(["", *(f"({se:.3f})" if se else "" for _, se in cells)])
    grid += [[""] * 4, ["Year FE", "No", "Yes", "No"], ["Observations", *["60"] * 3], ["Mean", *["1.5"] * 3]]
    return [*grid, ["Standard errors in parentheses", "", "", ""]]


def joined(grid, cell, between, line="{}\n"):
    return "".join(line.format(between.join(map(cell.format, row))) for row in grid)


def spss(fits, labels=None):
    """Blocks of one outcome are stacked in one table, and the outcome is a footnote."""
    grid = []
    for blocks in (fits[:2], fits[2:]):
        grid += [["ANOVAa"], ["Model", None, "Sum of Squares", "df"], [1, "Regression", 5.5, 2]]
        grid += [[None, "Total", 12.5, 59], [], ["Coefficientsa"]]
        grid += [["Model", None, "Unstandardized Coefficients", None, "Standardized Coefficients", "t"]]
        grid += [[None, None, "B", "Std. Error", "Beta"]]
        for number, fit in enumerate(blocks, start=1):
            for at, (name, b, se) in enumerate(rows(fit, "(Constant)")):
                name = (labels or {}).get(name, name)
                grid.append([None, name, b, se, 0.5, 3] if at else [number, name, b, se, None, 3])
        outcome = blocks[0].model.endog_names
        grid += [[f"a. Dependent Variable: {(labels or {}).get(outcome, outcome)}"], []]
        grid += [["Collinearity Diagnosticsa"], ["Model", "Dimension", "Eigenvalue", "(Constant)", "area"]]
        grid += [[1, 1, 2.9, 0.01, 0.02], []]
    return grid


def toolpak_beside_the_data(flats, fit):
    output = [
        ["SUMMARY OUTPUT"],
        [],
        ["Observations", 60],
        [],
        [None, "Coefficients", "Standard Error", "t Stat"],
    ]
    output += [[name, b, se, b / se] for name, b, se in rows(fit, "Intercept")]
    output += [
        [],
        [],
        [],
        ["RESIDUAL OUTPUT"],
        [],
        ["Observation", "Predicted rent", "Residuals"],
        [1, 2.5, 0.5],
    ]
    data = [list(flats), *flats.to_numpy().tolist()]
    return [[*row, None, *(output[at] if at < len(output) else [])] for at, row in enumerate(data)]


def sas_html(fits):
    page = "<html><head><style>td {color: red}</style></head><body><table><tr><td>"
    for fit in fits:
        page += f"<div>Dependent Variable: {fit.model.endog_names} Monthly</div>"
        page += "<table><tr><th>Number of Observations Used</th><td>60</td></tr></table>"
        page += '<table><tr><th colspan="5">Parameter Estimates</th></tr><tr><th>Variable</th><th>Label</th>'
        page += "<th>DF</th><th>Parameter<br/>Estimate</th><th>Standard<br/>Error</th></tr>"
        for name, b, se in rows(fit, "Intercept"):
            page += f"<tr><th>{name}</th><td>Of a flat</td><td>1</td><td>{b:.5f}</td><td>{se:.5f}</td></tr>"
        page += "</table>"
    return page + "</td></tr></table></body></html>"


def notebook(fits):
    shown = [{"data": {"text/html": fit.summary().as_html(), "text/plain": "<Summary>"}} for fit in fits]
    printed = [{"text": str(each).splitlines(keepends=True)} for each in (fits[1].summary(), fits[1].pvalues)]
    return json.dumps({"cells": [{"source": "# Rents"}, {"outputs": [*shown, *printed]}]})


def workbook(path, grid):
    book = openpyxl.Workbook()
    for row in grid:
        book.active.append(row)
    book.save(path)


def word(path, grid):
    file = docx.Document()
    file.add_paragraph("Table 2")
    table = file.add_table(len(grid), len(grid[0]))
    for row, texts in zip(table.rows, grid, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    file.save(path)


def pdf(path, text):
    import weasyprint

    weasyprint.HTML(string=f'<pre style="font-size: 8pt">{text}</pre>').write_pdf(path)


def latex(grid):
    body = joined(grid, "{}", " & ", "{} \\\\ \\addlinespace\n").replace("***", r"\sym{***}")
    return f"\\begin{{tabular}}{{l*{{3}}{{c}}}}\n\\hline\n{body}\\hline\n\\end{{tabular}}"


TEXTS = {
    "stata.log": lambda fits: "".join(map(stata, fits)),
    "stata.smcl": smcl,
    "outreg2.txt": lambda fits: joined(journal(fits), "{}", "\t"),
    "outreg2.xls": lambda fits: joined(
        journal(fits), "<Cell><Data>{}</Data></Cell>", "", "<Row>{}</Row>"
    ).join(['<?xml version="1.0"?><Workbook><Worksheet><Table>', "</Table></Worksheet></Workbook>"]),
    "esttab.csv": lambda fits: joined(journal(fits), '="{}"', ","),
    "esttab.txt": lambda fits: joined(journal(fits), "{:^17}", ""),
    "esttab.md": lambda fits: joined(journal(fits), "{}", " | ", "| {} |\n"),
    "esttab.tex": lambda fits: latex(journal(fits)),
    "esttab.rtf": lambda fits: joined(
        journal(fits), "\\pard\\intbl {{{}}}\\cell", "", "{{\\trowd{}\\row}}\n"
    ).join(["{\\rtf1\\ansi\n", "}"]),
    "sas.html": sas_html,
    "fits.ipynb": notebook,
    "summaries.txt": lambda fits: "\n".join(str(fit.summary()) for fit in fits),
    "summaries.tex": lambda fits: "\n".join(fit.summary().as_latex() for fit in fits),
    "columns.txt": lambda fits: str(summary_col(fits, stars=True, model_names=["rent", "m2", "bills"])),
}
OTHERS = {
    "spss.xlsx": lambda path, flats, fits: workbook(path, spss(fits)),
    "toolpak.xlsx": lambda path, flats, fits: workbook(path, toolpak_beside_the_data(flats, fits[1])),
    "outreg2.xlsx": lambda path, flats, fits: workbook(path, journal(fits)),
    "paper.docx": lambda path, flats, fits: word(path, journal(fits)),
    "log.pdf": lambda path, flats, fits: pdf(path, "".join(map(stata, fits))),
}


def check(data, formula, reported, **options):
    found = reportgen.audit(data, formula, reported=reported, independent=True, **options)
    return found.to_dict()["checks"]["reproduction"]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="results.log"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def said(data, formula, reported):
    told = document(data, formula=formula, reported=reported)
    return " ".join([told.checks[0].found, *(each.text for each in told.findings)])


@pytest.mark.libraries
@pytest.mark.parametrize("name", [*TEXTS, *OTHERS])
def test_the_audited_model_is_found_and_compared(name, flats, fits, tmp_path, saved):
    if name in TEXTS:
        saved(TEXTS[name](fits), name)
    else:
        OTHERS[name](tmp_path / name, flats, fits)
    found = check(flats, FORMULA, tmp_path / name)
    assert (found["status"], found["table"]["alike"]) == ("pass", 1)
    assert [(each["result"], each["se_result"]) for each in found["coefficients"]] == [("agrees",) * 2] * 3
    assert found["table"]["observations"] == (None if name == "columns.txt" else 60)
    assert check(flats.assign(floor=-flats.floor), FORMULA, tmp_path / name)["status"] == "fail"


def test_a_table_is_never_chosen_because_it_agrees(flats, fits, saved):
    stale = smf.ols(FORMULA, flats[:50]).fit()
    assert check(flats, FORMULA, saved(stata(stale) + stata(fits[1], "bills")))["status"] == "fail"
    assert check(flats, FORMULA, saved(stata(fits[1], "price") + stata(fits[0])))["status"] == "fail"
    # With no table of its outcome's name, the outcome may have been renamed.
    assert check(flats, FORMULA, saved(stata(fits[1], "price")))["status"] == "pass"


def test_tables_with_the_same_terms_are_all_compared(flats, fits, saved, tmp_path):
    halves = [smf.ols(FORMULA, part).fit() for part in (flats[:25], flats[25:])]
    robust = smf.ols(FORMULA, flats).fit(cov_type="cluster", cov_kwds={"groups": flats.block})
    log = saved("".join(map(stata, [fits[0], halves[0], robust, fits[1], fits[1], halves[1]])))
    assert "by their outcome and terms. This is number 3 of them." in said(flats, FORMULA, log)
    assert check(flats, FORMULA, log)["table"]["alike"] == 4
    reportgen.audit(flats, FORMULA, reported=log).save(tmp_path / "audit.json")
    assert reportgen.verify(tmp_path / "audit.json", flats)
    assert "has 2 tables that could be this model’s, and none agrees" in said(
        flats, FORMULA, saved("".join(map(stata, halves)))
    )


def test_a_table_that_cannot_be_read_matters_only_if_it_is_the_models(flats, saved):
    text = "term,estimate\narea,9.1\n\n\nterm,estimate\narea,9.1\nfloor,many\n"
    assert check(flats, "rent ~ area", saved(text, "two.csv"))["status"] == "fail"
    with pytest.raises(ReportgenError, match="'many' for 'floor'"):
        check(flats, FORMULA, saved(text, "two.csv"))


def test_a_log_of_hundreds_of_like_models_is_refused(flats, fits, saved):
    with pytest.raises(ReportgenError, match="201 tables"):
        check(flats, FORMULA, saved(stata(fits[1]) * 201))


def test_a_cell_may_hold_a_line_break(saved):
    (table,) = read_reported(saved('term,"Std.\nerror",estimate\na,0.25,1.5\n', "typed.csv"), Reading())
    assert [(each.name, each.estimate, each.se) for each in table.values] == [("a", 1.5, 0.25)]


def test_a_list_of_people_is_not_taken_for_coefficients(flats, saved):
    with pytest.raises(ReportgenError, match="no table of coefficients that names") as refusal:
        check(flats, FORMULA, saved("name,value\nAda Lind,3.5\nBen Sato,4.5\n", "people.csv"))
    assert "Lind" not in str(refusal.value)


@pytest.mark.parametrize("dummy", ["{}.block", "_Iblock_{}", "C(block)[T.{}]", "block{}"])
def test_absorbed_effects_take_up_the_constant_and_their_dummies(dummy, flats, saved):
    fit = smf.ols(f"{FORMULA} + C(block)", flats).fit()
    log = saved(stata(fit, names={f"C(block)[T.{k}]": dummy.format(k) for k in range(6)}))
    found = check(flats, f"{FORMULA} | block", log)
    assert (found["status"], [each["name"] for each in found["coefficients"]]) == ("pass", ["area", "floor"])
    assert check(flats, FORMULA, log)["status"] == "fail"


@pytest.mark.parametrize("dummy", ["lift{}", "lift_{}", "C(lift)[T.{}]", "[lift={}]", "lift::{}"])
def test_a_dummy_of_an_absorbed_factor_may_name_its_level(dummy, flats, saved):
    params = smf.ols(f"{FORMULA} + lift", flats).fit().params.rename({"lift[T.yes]": dummy.format("yes")})
    assert check(flats, f"{FORMULA} | lift", saved(params.to_csv(), "table.csv"))["status"] == "pass"


def test_the_dummies_of_an_absorbed_factor_need_not_name_its_levels(flats, saved):
    params = smf.ols(f"{FORMULA} + C(block, Poly)", flats).fit().params
    params.index = ["Intercept", *(f"block.{each}" for each in "LQCDE"), "area", "floor"]
    assert check(flats, f"{FORMULA} | block", saved(params.to_csv(), "table.csv"))["status"] == "pass"


@pytest.mark.parametrize("extra", ["block_size", "rental"])
def test_a_term_that_only_starts_like_a_factor_or_the_outcome_is_not_passed_over(extra, flats, saved):
    params = smf.ols(f"{FORMULA} + C(block)", flats).fit().params[["area", "floor"]]
    params[extra] = 0.5
    found = check(flats, f"{FORMULA} | block", saved(params.to_csv(), "table.csv"))
    assert found["status"] == "fail"
    assert [each["name"] for each in found["coefficients"] if each["result"] == "unknown"] == [extra]


def test_spss_prints_the_labels_of_its_file(flats, fits, tmp_path):
    labels = {"rent": "Monthly rent", "area": "Living space (m)", "floor": "Storey", "bills": "Utilities"}
    pyreadstat.write_sav(flats, tmp_path / "flats.sav", column_labels=labels)
    workbook(tmp_path / "output.xlsx", spss(fits, labels))
    found = check(tmp_path / "flats.sav", FORMULA, tmp_path / "output.xlsx")
    assert (found["status"], found["table"]["alike"]) == ("pass", 1)
    assert check(flats, FORMULA, tmp_path / "output.xlsx")["status"] == "review"


def test_levels_under_their_categorys_name(flats, saved):
    both = flats.assign(view=np.where(flats.floor > 2, "yes", "no"))
    constant, lift, view, area = smf.ols("rent ~ lift + view + area", both).fit().params.round(3)
    text = f"Variable,B\nlift,\nno,Ref.\nyes,{lift}\nview,\nyes,{view}\narea,{area}\nConstant,{constant}\n"
    assert check(both, "rent ~ lift + view + area", saved(text, "paper.csv"))["status"] == "pass"


def test_a_wrapped_log(flats, fits, saved):
    wrapped = re.sub(r"(?m)^(.{32})(.+)", r"\1\n> \2", stata(fits[1]))
    found = check(flats, FORMULA, saved(wrapped))
    assert [each["se_result"] for each in found["coefficients"]] == ["agrees"] * 3


def test_a_variable_straight_after_a_level(flats, saved):
    fit = smf.ols("rent ~ lift + area", flats).fit()
    log = stata(fit, names={"lift[T.yes]": "        lift |\n        yes "})
    assert check(flats, "rent ~ lift + area", saved(log))["status"] == "pass"


def test_a_label_that_is_its_columns_name(flats, saved, tmp_path):
    coded = flats.assign(lift=(flats.lift == "yes").astype("int32"))
    pyreadstat.write_dta(coded, tmp_path / "f.dta", variable_value_labels={"lift": {0: "Stairs", 1: "Lift"}})
    fit = smf.ols("rent ~ lift * area", coded).fit()
    by_label = {"lift": "        lift |\n       Lift ", "lift:area": " lift#c.area |\n       Lift "}
    for data in (coded, tmp_path / "f.dta"):
        for names in ({"lift:area": "c.lift#c.area"}, by_label):
            assert check(data, "rent ~ lift * area", saved(stata(fit, names=names)))["status"] == "pass"


def test_a_survival_time_has_no_name_to_set_it_aside(fits, saved):
    assert [each.outcomes for each in read_reported(saved(stata(fits[1], "_t")), Reading())] == [()]


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("Model\t\tUnstandardized B\tCoefficients Std. Error\tt", "1\t{}\t{:.3f}\t{:.3f}\t3.5"),
        ("\tB\tStd. Error\tBeta", "1\t{}\t{:.3f}\t{:.3f}\t0.5"),
        ("| Term | Coef. | SE |\n| 0b.block | _(base)_ | |", "| {} | **{:.3f}** | {:.3f} |"),
        ("     Variable B  Std. Error", "{:<10} {:.3f}  {:.3f}"),
    ],
)
def test_headings_of_pasted_tables(headings, row, flats, fits, saved):
    text = "\n".join([headings, *(row.format(*each) for each in rows(fits[1], "(Constant)"))])
    found = check(flats, FORMULA, saved(text))
    assert [each["se_result"] for each in found["coefficients"]] == ["agrees"] * 3


def test_a_title_that_ends_in_b_heads_no_estimates(flats, fits, saved):
    grid = [["", "Model A", "Model B", "Model C"], *journal(fits)[2:]]
    assert check(flats, FORMULA, saved(joined(grid, "{:^17}", "")))["status"] == "pass"


def test_a_table_goes_on_after_a_page_break(flats, fits, saved):
    top = "\f      Rents          2\n\n      Parameter Estimates\n\nParameter     Estimate      Error\n\n"
    pages = "".join(f"{top}{name:<10}{b:12.4f}{se:11.4f}\n\n" for name, b, se in rows(fits[1], "Intercept"))
    found = check(flats, FORMULA, saved(pages * 2))
    assert [each["se_result"] for each in found["coefficients"]] == ["agrees"] * 3


def test_a_table_of_statistics_is_not_the_nearest(flats, saved):
    other = stata(smf.ols(f"{FORMULA} + block", flats).fit())
    log = saved(f"{other}       Estimate\nsigma       0.5\n")
    assert check(flats, "rent ~ bills", log)["status"] == "fail"


def test_a_table_without_errors_does_not_hide_that_they_differ(flats, fits, saved):
    full = "".join(f"{name},{b:.3f},{2 * se:.3f}\n" for name, b, se in rows(fits[1], "Intercept"))
    short = "".join(f"{name},{b:.3f}\n" for name, b, _ in rows(fits[1], "Constant"))
    both = saved(f"term,estimate,se\n{full}\n\nterm,estimate\n{short}")
    assert check(flats, FORMULA, both)["status"] == "review"


@pytest.mark.parametrize("label", ["Number of obs", "No. of obs"])
def test_the_number_of_rows(label, fits, saved):
    (table,) = read_reported(saved(stata(fits[1]).replace("Number of obs", label)), Reading())
    assert table.source.observations == 60


def test_a_directive_that_never_ends_is_refused_at_once(saved):
    started = time.process_time()
    with pytest.raises(ReportgenError, match="no table"):
        read_reported(saved("{smcl}{" + "a" * 200_000), Reading())
    assert time.process_time() - started < 5


def test_a_mismatch_gives_both_row_counts(flats, fits, saved):
    log = saved(stata(smf.ols(FORMULA, flats[:48]).fit()))
    assert "fitted to 48 of them, and these data give 60" in said(flats, FORMULA, log)
    assert "fitted to" not in said(flats.assign(area=-flats.area), FORMULA, saved(stata(fits[1])))


def test_a_scale_that_one_side_takes_as_a_number(flats, fits, saved, tmp_path):
    storeys = {"floor": dict(enumerate(["ground", "first", "second", "third", "top"]))}
    pyreadstat.write_dta(flats.astype({"floor": "int32"}), tmp_path / "f.dta", variable_value_labels=storeys)
    log = saved(stata(fits[1]))
    assert "takes floor as a number, and this audit as a category" in said(tmp_path / "f.dta", FORMULA, log)
    assert check(tmp_path / "f.dta", "rent ~ area + as.numeric(floor)", log)["status"] == "pass"

    fit = smf.ols("rent ~ area + C(floor)", flats).fit()
    log = saved(stata(fit, names={f"C(floor)[T.{k}]": f"{k}.floor" for k in range(5)}))
    assert "takes floor as a category, and this audit as a number" in said(flats, FORMULA, log)


def test_a_name_that_sas_cut_short(flats, fits):
    constant, area, floor = fits[1].params.round(4)
    long = flats.rename(columns={"area": "living_space_in_square_metres"})
    table = {"Intercept": constant, "living_space_in_squa": area, "floor": floor}
    assert check(long, "rent ~ living_space_in_square_metres + floor", table)["status"] == "pass"

    long = long.rename(columns={"floor": "living_space_in_square_feet"})
    formula = "rent ~ living_space_in_square_metres + living_space_in_square_feet"
    table = pd.DataFrame(
        {"Parameter": ["Intercept", *["living_space_in_squa"] * 2], "Estimate": [1.5, 2.5, 3.5]}
    )
    assert "seems to cut the name living_space_in_square_metres short" in said(long, formula, table)


def test_a_covariance_needs_one_models_table(fits, saved):
    covariance = fits[1].cov_params()
    once = saved(f"{fits[0].summary()}\n{fits[1].summary()}\n{fits[1].params}")
    assert list(reportgen.audit(reported=once, covariance=covariance).coefficients) == [*covariance]
    with pytest.raises(ReportgenError, match="2 tables"):
        reportgen.audit(reported=saved(f"{fits[1].summary()}\n{fits[2].summary()}"), covariance=covariance)


def test_wide_characters_do_not_shift_a_printouts_columns(saved):
    text = "                 Estimate Std. Error\n(Intercept)         1.500      0.250\n"
    text += "世帯の可処分所得    2.500      0.750\n"
    (table,) = read_reported(saved(text), Reading())
    assert [(each.estimate, each.se) for each in table.values] == [(1.5, 0.25), (2.5, 0.75)]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("output.spv", b"PK\x03\x04rest", "Export the results"),
        ("paper.docx", b"PK\x03\x04rest", "cannot be read as a Word file"),
        ("book.xlsx", b"PK\x03\x04rest", "cannot be read as a workbook"),
        ("log.pdf", b"%PDF-1.4 rest", "cannot be read as a PDF"),
        ("fits.ipynb", b"[1, 2]", "cannot be read as a notebook"),
        ("empty.html", b"<html>", "no table of coefficients"),
        ("empty.log", b"", "no table of coefficients"),
        ("long.log", b"\n" * (documents.MOST_LINES + 1), "more than 100,000 lines"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(name, content, words, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ReportgenError, match=words):
        read_reported(tmp_path / name, Reading())


@pytest.mark.parametrize("name", TEXTS)
def test_a_damaged_file_is_read_or_refused(name, fits, saved):
    text, draw = TEXTS[name](fits), random.Random(name)
    outcomes = set()
    for _ in range(25):
        start, cut, stop = sorted(draw.randrange(len(text)) for _ in range(3))
        damaged = text[:start] + draw.choice('|&,\t\n"(') + text[start:cut] + text[min(stop, cut + 40) :]
        try:
            outcomes.add(bool(read_reported(saved(damaged, name), Reading())))
        except ReportgenError as error:
            assert name in str(error)
    assert outcomes == {True}
