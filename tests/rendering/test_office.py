"""Word and Excel files, as other libraries read them back."""

import re

import docx
import lxml.html
import openpyxl
import pytest
from support import EXAMPLES, design

import reportgen
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import page
from reportgen.rendering.recognition import is_untouched
from reportgen.wording.document import Document

ODD = ["=1+1", "tv < 0 & R&D", "@SUM(A1)", "http://example.org", "a\x07b\u202e", "007"]


@pytest.fixture(scope="module")
def audit():
    return reportgen.audit(EXAMPLES / "marketing-mix" / "audit.toml")


@pytest.fixture(scope="module")
def files(audit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    audit.save(folder / "a.docx", folder / "a.xlsx")
    return folder


def text_of(path):
    return "".join(docx.Document(path).element.body.xpath(".//w:t/text()"))


def test_word_has_every_paragraph_and_cell_of_the_printed_report(audit, files):
    printed = lxml.html.fromstring(page(Document(audit.record, editable=True), Templates(), "word"))
    texts = printed.xpath("//main//text()[not(ancestor::figure)]")
    found = re.sub(r"\s", "", text_of(files / "a.docx"))
    assert len(texts) > 300
    assert [text for text in texts if re.sub(r"\s", "", text) not in found] == []


def test_word_has_real_headings_tables_and_charts(files):
    file = docx.Document(files / "a.docx")
    headings = [each.text for each in file.paragraphs if each.style.name == "Heading 1"]
    assert (headings[0], headings[-1].split()[-1]) == ("The author’s claims", "Appendix")
    (findings,) = (each for each in file.tables if each.rows[0].cells[-1].text == "Owner’s response")
    assert {row.cells[-1].text for row in findings.rows[1:]} == {""}
    assert findings.rows[1].cells[2].text.endswith("High")
    assert len(file.inline_shapes) >= 4
    assert all(shape._inline.docPr.get("descr") for shape in file.inline_shapes)
    assert "full record" not in text_of(files / "a.docx")


def test_a_workbook_has_the_records_figures(audit, files):
    book = openpyxl.load_workbook(files / "a.xlsx")
    assert book.sheetnames == ["Decision", "Claims", "Coefficients", "Terms", "Checks", "Findings"]
    rows = {row[0]: row for row in book["Coefficients"].iter_rows(values_only=True)}
    price = audit.coefficients["price"]
    assert rows["price"][1:3] == pytest.approx((price.estimate, price.se), rel=1e-14)
    assert rows["radio"][1] is None


def test_a_workbook_shows_few_digits_and_all_of_a_long_text(files):
    book = openpyxl.load_workbook(files / "a.xlsx")
    (price,) = (row for row in book["Coefficients"] if row[0].value == "price")
    assert (round(price[1].value), price[1].number_format) == (-37, "#,##0.00")
    decision = book["Decision"]
    (why,) = (row[1] for row in decision if row[0].value == "Overlap")
    lines = len(why.value) / decision.column_dimensions["B"].width
    assert decision.row_dimensions[why.row].height > 15 * lines > 15


@pytest.mark.parametrize("name", ODD)
def test_users_text_stays_text(name, tmp_path):
    data = design(20).rename(columns={"c": name})
    reportgen.audit(data, outcome="y", inputs=["a", name], title=name).save(
        tmp_path / "a.docx", tmp_path / "a.xlsx"
    )
    shown = name.replace("\x07", "[U+0007]").replace("\u202e", "[U+202E]")
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx") for row in sheet for cell in row]
    assert shown in {cell.value for cell in cells}
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert shown in text_of(tmp_path / "a.docx")


def test_only_a_file_that_nobody_has_saved_counts_as_ours(audit, files, tmp_path):
    audit.save(tmp_path / "a.docx", tmp_path / "a.xlsx")
    for name, opened in [("a.docx", docx.Document), ("a.xlsx", openpyxl.load_workbook)]:
        assert (tmp_path / name).read_bytes() == (files / name).read_bytes()
        assert is_untouched(tmp_path / name)
        opened(tmp_path / name).save(tmp_path / name)
        assert not is_untouched(tmp_path / name)


def test_a_custom_template_applies_and_loads_no_file(tmp_path):
    (tmp_path / "sections").mkdir()
    (tmp_path / "sections" / "method.html.j2").write_text(
        f'<p>House <i>policy</i>.</p><img src="{EXAMPLES.parent / "docs" / "sample.png"}"><script>x</script>'
    )
    plain, custom = (reportgen.audit(design(20), "y ~ a", templates=folder) for folder in (None, tmp_path))
    plain.save(tmp_path / "plain.docx")
    custom.save(tmp_path / "custom.docx")
    assert "House policy." in text_of(tmp_path / "custom.docx")
    assert (
        len({len(docx.Document(tmp_path / f"{name}.docx").inline_shapes) for name in ("plain", "custom")})
        == 1
    )
