from pathlib import Path

import pypdf
import pytest
from pypdf.annotations import Text
from support import BOTH, TEN_MONTHS

import reportgen
from reportgen.rendering.outputs import FORMATS
from reportgen.rendering.recognition import is_untouched

FIRST_MARKDOWN = Path(__file__).with_name("version-1.md")
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    paths = {suffix: folder / f"audit{suffix}" for suffix in FORMATS}
    reportgen.audit(TEN_MONTHS, BOTH).save(*paths.values())
    return paths


def recognised(folder, suffix, content):
    (path := folder / f"file{suffix}").write_bytes(content)
    return is_untouched(path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_report_is_recognised_in_its_own_format_only(reports, suffix, tmp_path):
    content = reports[suffix].read_bytes()
    assert [each for each in FORMATS if recognised(tmp_path, each, content)] == [suffix]


@pytest.mark.parametrize("path", [FIXTURES / "version-1.pdf", FIXTURES / "version-1.json", FIRST_MARKDOWN])
def test_the_first_releases_reports_are_recognised(path):
    assert is_untouched(path)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "content",
    [b"", b"# Notes\n\nMade with reportgen.\n", b'{"format_version": 1}', b"\xff\xfe\x00{", b"[" * 5000],
    ids=["empty", "notes", "other JSON", "binary", "nested"],
)
def test_other_files_are_not(content, suffix, tmp_path):
    assert not recognised(tmp_path, suffix, content)


@pytest.mark.parametrize("first_release", [False, True])
def test_markdown_with_someones_own_words_is_not(reports, first_release, tmp_path):
    report = (FIRST_MARKDOWN if first_release else reports[".md"]).read_text("utf-8")
    assert recognised(tmp_path, ".md", report.replace("\n", "\r\n").encode())
    for edited in (
        f"# Our model\n\nNotes.\n\n{report}",
        f"{report}\nNotes.\n",
        report.replace("## Checks", "## Our view\n\nNotes.\n\n## Checks"),
    ):
        assert not recognised(tmp_path, ".md", edited.encode())


def test_a_dossier_or_a_letter_that_holds_a_report_is_not(reports, tmp_path):
    dossier = pypdf.PdfWriter()
    dossier.append(reports[".pdf"])
    dossier.write(tmp_path / "dossier.pdf")
    assert not is_untouched(tmp_path / "dossier.pdf")
    assert not recognised(tmp_path, ".eml", b"To: board@example.com\r\n" + reports[".eml"].read_bytes())


@pytest.mark.parametrize("incremental", [False, True])
def test_an_annotated_pdf_is_not(reports, incremental, tmp_path):
    writer = (
        pypdf.PdfWriter(reports[".pdf"], incremental=True)
        if incremental
        else pypdf.PdfWriter(clone_from=reports[".pdf"])
    )
    writer.add_annotation(0, Text(text="Ask about this", rect=(50, 700, 200, 750)))
    writer.write(tmp_path / "noted.pdf")
    assert not is_untouched(tmp_path / "noted.pdf")


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        (".eml", b"Subject:", b"Cc: board@example.com\r\nSubject:"),
        (".eml", b"Subject:", b"Subject: Please read:"),
        (".html", b"</h1>", b"</h1><p>Agreed.</p>"),
        (".json", b' "model": {', b' "note": "Agreed.",\n "model": {'),
        (".json", b'\n "model"', b' "model"'),
    ],
)
def test_a_report_that_someone_has_added_to_is_not(reports, suffix, old, new, tmp_path):
    assert not recognised(tmp_path, suffix, reports[suffix].read_bytes().replace(old, new, 1))
