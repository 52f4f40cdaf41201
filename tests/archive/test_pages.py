import email.policy
import json
from functools import cache
from pathlib import Path

import pypdf
import pytest
from pypdf.annotations import FreeText
from pypdf.generic import ArrayObject, DictionaryObject, FloatObject, NameObject, NumberObject
from support import BOTH, TEN_MONTHS

import reportgen
from reportgen.archive.pages import check_annotations
from reportgen.archive.stored import pdf_seal
from reportgen.rendering import seal

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("reseal", [False, True])
def test_an_edited_html_page_fails(reports, tmp_path, reseal):
    page = reports["html"].read_text("utf-8")
    changed = page.replace(">Blurred by overlap<", ">Supported<", 1)
    if reseal:
        changed = changed.replace(seal.html_digest(page), seal.html_digest(changed))
    (tmp_path / "audit.html").write_text(changed, "utf-8")
    (difference,) = reportgen.verify(tmp_path / "audit.html", TEN_MONTHS).differences
    assert difference.startswith("Pages")


def test_other_line_endings_are_no_edit(reports, tmp_path):
    (tmp_path / "audit.html").write_bytes(reports["html"].read_bytes().replace(b"\n", b"\r\n"))
    assert reportgen.verify(tmp_path / "audit.html", TEN_MONTHS)


PDF_EDITS = {
    "saved again": lambda writer: None,
    "page removed": lambda writer: writer.remove_page(2),
    "page overlaid": lambda writer: writer.pages[0].merge_page(writer.pages[1]),
    "cropped": lambda writer: setattr(writer.pages[0].cropbox, "bottom", 500),
    "made transparent": lambda writer: [
        state.get_object().update({NameObject("/ca"): NumberObject(0)})
        for state in writer.pages[0]["/Resources"]["/ExtGState"].values()
    ],
    "covered by a signature": lambda writer: writer.add_annotation(0, widget((40, 380, 560, 710))),
    "scripted": lambda writer: writer.root_object.update(
        {NameObject("/OpenAction"): DictionaryObject({NameObject("/S"): NameObject("/JavaScript")})}
    ),
    "annotated": lambda writer: writer.add_annotation(
        0, FreeText(text="Supported", rect=(400, 500, 500, 520))
    ),
}


@pytest.mark.parametrize("edit", PDF_EDITS)
def test_edited_pdf_pages_fail(reports, tmp_path, edit):
    writer = pypdf.PdfWriter(clone_from=reports["pdf"])
    PDF_EDITS[edit](writer)
    writer.write(tmp_path / "audit.pdf")
    assert reportgen.verify(tmp_path / "audit.pdf", TEN_MONTHS).ok == (edit == "saved again")


@pytest.fixture(params=["today", "version 1"])
def pdf_and_data(request, reports):
    if request.param == "today":
        return reports["pdf"], TEN_MONTHS
    return FIXTURES / "version-1.pdf", FIXTURES / "version-1.toml"


@cache
def signature_cell(path):
    """The page of the sign-off table, and a box in the model owner's cell for a signature."""
    for number, page in reversed(list(enumerate(pypdf.PdfReader(path).pages))):
        places = {}

        def note(text, page_matrix, text_matrix, *_, places=places):
            places[text.strip()] = pypdf.mult(text_matrix, page_matrix)[4:]

        page.extract_text(visitor_text=note)
        if "Model owner" in places:
            left, baseline = places["Signature"][0], places["Model owner"][1]
            return number, (left - 5, baseline - 9, left + 140, baseline + 16)
    raise AssertionError("The report has no sign-off table.")


def widget(box, subtype="/Widget", field_type="/Sig", flags=4):
    entries = {"/Subtype": NameObject(subtype), "/F": NumberObject(flags)}
    entries["/Rect"] = ArrayObject(map(FloatObject, box))
    if field_type:
        entries["/FT"] = NameObject(field_type)
    return DictionaryObject({NameObject(key): value for key, value in entries.items()})


def test_a_signature_that_covers_nothing_is_no_difference(pdf_and_data, tmp_path):
    path, data = pdf_and_data
    writer = pypdf.PdfWriter(path, incremental=True)
    page, cell = signature_cell(path)
    writer.add_annotation(0, widget((0, 0, 0, 0)))
    writer.add_annotation(0, widget((40, 380, 560, 710), flags=2))
    writer.add_annotation(page, widget(cell))
    child = writer.add_annotation(page, widget(cell, field_type=None)).indirect_reference
    field = DictionaryObject(
        {NameObject("/FT"): NameObject("/Sig"), NameObject("/Kids"): ArrayObject([child])}
    )
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject(
        {NameObject("/Fields"): ArrayObject([field])}
    )
    writer.write(tmp_path / "signed.pdf")
    result = reportgen.verify(tmp_path / "signed.pdf", data)
    assert result.ok
    assert "4 signature fields, which were not validated" in str(result)


MISPLACED = {
    "over the decision": lambda page, cell: (0, widget((40, 380, 560, 710))),
    "corners swapped": lambda page, cell: (0, widget((560, 710, 40, 380))),
    "the cell's place on page one": lambda page, cell: (0, widget(cell)),
    "reaching the findings": lambda page, cell: (page, widget((*cell[:3], cell[3] + 45))),
    "reaching below": lambda page, cell: (page, widget((cell[0], cell[1] - 45, *cell[2:]))),
    "no rectangle": lambda page, cell: (page, widget(())),
    "a text field": lambda page, cell: (page, widget(cell, field_type="/Tx")),
    "a note that claims to be a field": lambda page, cell: (page, widget(cell, subtype="/FreeText")),
}


@pytest.mark.parametrize("name", MISPLACED)
def test_any_other_field_is_a_difference(pdf_and_data, tmp_path, name):
    path, _ = pdf_and_data
    page, annotation = MISPLACED[name](*signature_cell(path))
    writer = pypdf.PdfWriter(path)
    writer.add_annotation(page, annotation)
    writer.write(tmp_path / "edited.pdf")
    reader = pypdf.PdfReader(tmp_path / "edited.pdf")
    (difference,) = check_annotations(reader, pdf_seal(reader)).differences
    assert difference.startswith(f"Pages: page {page + 1} has")


def test_pages_from_other_templates_are_not_vouched_for(tmp_path):
    (tmp_path / "own" / "sections").mkdir(parents=True)
    (tmp_path / "own" / "sections" / "claims.html.j2").write_text("<p>All is well.</p>")
    reportgen.audit(TEN_MONTHS, BOTH, templates=tmp_path / "own").save(tmp_path / "audit.html")
    result = reportgen.verify(tmp_path / "audit.html", TEN_MONTHS)
    assert result.ok
    assert "the pages with the record" not in result.compared
    assert "not compared with the record: they come from other templates" in str(result)


def test_a_seal_that_names_no_wording_is_not_taken_for_todays():
    stored = json.dumps({"pages": "1", "carried": "2", "custom_templates": False})
    assert seal.Seal.parse(stored).wording == ""
    assert seal.Seal.parse("{}") is None


def test_an_email_loads_and_compares(reports):
    assert seal.EMAIL_HEADER.encode() in reports["eml"].read_bytes()
    assert reportgen.load(reports["eml"]).to_dict() == reportgen.load(reports["json"]).to_dict()
    assert not reportgen.diff(reports["eml"], reports["pdf"])


def rewrite(message, old, new):
    body = message.get_body()
    assert old in body.get_content()
    body.set_content(body.get_content().replace(old, new))


def resealed(message):
    rewrite(message, "Blurred by overlap", "Supported")
    del message[seal.EMAIL_HEADER]
    seal.seal_email(message)


EMAIL_EDITS = {
    "addressed": lambda message: message.add_header("To", "reviewer@example.org"),
    "wrapped": lambda message: rewrite(message, ". ", ".\n"),
    "verdict": lambda message: rewrite(message, "Blurred by overlap", "Supported"),
    "verdict and digest": resealed,
    "subject": lambda message: message.replace_header("Subject", "Approved"),
    "formatted text": lambda message: message.get_body().add_alternative("<p>All is well.", subtype="html"),
}


@pytest.mark.parametrize("edit", EMAIL_EDITS)
def test_an_edited_email_fails(reports, tmp_path, edit):
    message = email.message_from_bytes(reports["eml"].read_bytes(), policy=email.policy.default)
    EMAIL_EDITS[edit](message)
    (tmp_path / "audit.eml").write_bytes(message.as_bytes())
    differences = reportgen.verify(tmp_path / "audit.eml", TEN_MONTHS).differences
    assert [line.split(":")[0] for line in differences] == (
        [] if edit in ("addressed", "wrapped") else ["Email"]
    )


def test_an_email_in_another_releases_words_is_not_vouched_for(tmp_path):
    message = email.message.EmailMessage()
    message["Subject"] = "An audit"
    message.set_content("Older words.")
    message.add_attachment((FIXTURES / "version-1.pdf").read_bytes(), maintype="application", subtype="pdf")
    (tmp_path / "audit.eml").write_bytes(message.as_bytes())
    result = reportgen.verify(tmp_path / "audit.eml", FIXTURES / "version-1.toml")
    assert result.ok
    assert "The email's subject and text were not compared" in str(result)

    seal.seal_email(message)
    rewrite(message, "Older", "Other")
    (tmp_path / "audit.eml").write_bytes(message.as_bytes())
    assert reportgen.verify(tmp_path / "audit.eml", FIXTURES / "version-1.toml").differences
