import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from support import BOTH, TEN_MONTHS, command, design

import reportgen

FIXTURES = Path(__file__).parents[1] / "fixtures"
NAME = '=1+1 <script>alert("R&D")</script>'


def dated(audit, path, day):
    record = audit.to_dict()
    record["provenance"]["created"] = f"{day}T09:00:00Z"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(record))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    # By their paths, the later audit comes first.
    for formula, version, path, day in [
        ("vasant ~ nakshatra", "1", "old/sales.json", "2024-03-01"),
        (BOTH, "2", "new/sales #2.json", "2025-03-01"),
    ]:
        dated(
            reportgen.audit(TEN_MONTHS, formula, model_name="Sales", model_version=version),
            folder / path,
            day,
        )
    twice = design().assign(twice=lambda d: 2 * d.a)
    reportgen.audit(twice, "y ~ a + twice + c", model_name=NAME).save(
        folder / "a.html", folder / "a.json", folder / "a.md"
    )
    shutil.copy(FIXTURES / "version-1.pdf", folder)
    (folder / "cut.pdf").write_bytes((FIXTURES / "version-1.pdf").read_bytes()[:5_000])
    (folder / "other.json").write_text("[]")
    return folder


def test_each_audit_has_one_line_and_a_bad_file_stops_nothing(folder):
    found = reportgen.register(folder)
    assert sorted(len(each.files) for each in found.entries) == [1, 1, 1, 2]
    assert [str(each.file) for each in found.unread] == ["cut.pdf", "other.json"]
    assert found.summary.startswith("4 audits of 3 models.")


def test_a_model_is_compared_with_its_previous_audit(folder):
    new, old = (each for each in reportgen.register(folder).entries if each.model == "Sales")
    assert [(each.version, each.latest, each.decision.key) for each in (new, old)] == [
        ("2", True, "conditions"),
        ("1", False, "ready"),
    ]
    assert new.worst_vif == pytest.approx(15_001, abs=1)
    assert new.changes[0] == "The decision was “Ready to quote”."
    assert any(line.startswith("Supported -> not established") for line in new.changes)
    assert old.changes == ("This is its first audit.",)


def test_the_command_writes_a_page_and_a_workbook(folder, tmp_path):
    page, book = tmp_path / "register.html", tmp_path / "register.xlsx"
    done = command("register", folder, "-o", page, "-o", book)
    assert (done.returncode, "2 files could not be read" in done.stdout) == (0, True)
    html = page.read_text("utf-8")
    assert "<script" not in html
    assert f'href="../{folder.name}/new/sales%20%232.json"' in html
    sheet = openpyxl.load_workbook(book)["Register"]
    rows = {row[0].value: row for row in reversed(list(sheet.iter_rows(min_row=2)))}
    assert (rows[NAME][0].data_type, rows[NAME][9].value) == ("s", "exact")
    assert (rows["Sales"][2].value.year, rows["Sales"][9].value) == (2025, pytest.approx(15_001, abs=1))


def test_a_register_among_the_reports_is_passed_by_and_replaces_none(folder, tmp_path):
    shutil.copy(folder / "a.html", tmp_path)
    reportgen.register(tmp_path, tmp_path / "last year.html")
    assert reportgen.register(tmp_path, tmp_path / "last year.html").unread == ()
    with pytest.raises(reportgen.ReportgenError, match="would be overwritten"):
        reportgen.register(tmp_path, tmp_path / "a.html")


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("none", "r.html", "not a folder"),
        (".", "r.html", "holds no report"),
        (".", "r.pdf", r"\.html, \.xlsx"),
    ],
)
def test_refusals(tmp_path, name, output, message):
    with pytest.raises(reportgen.ReportgenError, match=message):
        reportgen.register(tmp_path / name, tmp_path / output)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["register.xlsx", "register.html"])
def test_a_register_replaces_only_an_untouched_one(folder, name, tmp_path):
    path = tmp_path / name
    for _ in range(2):
        reportgen.register(folder, path)
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        book.active["N2"] = "Agreed."
        book.save(path)
    else:
        path.write_text(path.read_text("utf-8").replace("</h1>", "</h1>Agreed."), "utf-8")
    edited = path.read_bytes()
    with pytest.raises(reportgen.ReportgenError, match="has been changed"):
        reportgen.register(folder, path)
    assert path.read_bytes() == edited


def test_unnamed_audits_are_of_one_model_only_with_its_formula_and_its_data(tmp_path):
    audits = [("y ~ a", 0), ("y ~ a", 0), ("y ~ a", 1), ("y ~ c", 0)]
    for day, (formula, seed) in enumerate(audits, start=1):
        dated(reportgen.audit(design(seed=seed), formula), tmp_path / f"{day}.json", f"2025-03-0{day}")
    latest = {str(each.files[0]) for each in reportgen.register(tmp_path).entries if each.latest}
    assert latest == {"2.json", "3.json", "4.json"}
