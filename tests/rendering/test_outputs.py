import email
import email.policy
import io
import os
import re
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pypdf
import pytest
from markdown_it import MarkdownIt
from support import BOTH, TEN_MONTHS, command, design

import reportgen
from reportgen import ReportgenError

KINDS = ("pdf", "html", "json", "md", "eml")


def test_the_same_input_gives_the_same_bytes(tmp_path):
    for run in ("first", "second"):
        (tmp_path / run).mkdir()
        outputs = [word for kind in KINDS for word in ("-o", f"audit.{kind}")]
        environment = os.environ | {"SOURCE_DATE_EPOCH": "86400", "PYTHONHASHSEED": str(len(run)), "TZ": run}
        assert command("demo", *outputs, cwd=tmp_path / run, env=environment).returncode == 0
    for kind in KINDS:
        assert (tmp_path / "first" / f"audit.{kind}").read_bytes() == (
            tmp_path / "second" / f"audit.{kind}"
        ).read_bytes()
    assert "2 January 1970" in (tmp_path / "first" / "audit.md").read_text("utf-8")


def test_the_email_is_a_draft_with_the_pdf(tmp_path):
    reportgen.audit(TEN_MONTHS, BOTH, title="Prüfung\r\nBcc: someone@example.com").save(
        tmp_path / "review.eml"
    )
    message = email.message_from_bytes((tmp_path / "review.eml").read_bytes(), policy=email.policy.default)
    (attached,) = message.iter_attachments()
    assert (message["X-Unsent"], message["Bcc"], message["To"]) == ("1", None, None)
    assert message["Subject"].startswith("Prüfung[U+000D][U+000A]Bcc")
    assert message.get_body().get_content().startswith("Ready with conditions")
    assert attached.get_filename() == "review.pdf"
    assert "audit.json" in pypdf.PdfReader(io.BytesIO(attached.get_content())).attachments


def test_names_stay_text_in_markdown(tmp_path):
    name = "a|b *c* [d](https://example.com) <i>`e`_f_ &amp;"
    reportgen.audit(design().rename(columns={"a": name}), outcome="y", inputs=[name]).save(
        tmp_path / "audit.md"
    )
    tokens = MarkdownIt().enable("table").parse((tmp_path / "audit.md").read_text("utf-8"))
    inline = [child for token in tokens for child in token.children or ()]
    sentence = rf"y is about [0-9.]+ higher for each rise of 1 in {re.escape(name)} \(95%.*"
    assert any(re.fullmatch(sentence, child.content) for child in inline)
    assert not {child.type for child in inline} & {"link_open", "html_inline", "em_open"}


def test_no_identifier_or_path_is_written(tmp_path):
    (folder := tmp_path / "private-folder").mkdir()
    design().assign(
        firm=[f"ACME-{k % 12}" for k in range(60)], person=[f"K-{k}00" for k in range(60)]
    ).to_csv(folder / "secret.csv")
    audit = reportgen.audit(
        folder / "secret.csv", outcome="y", cov="cluster:firm", new_data=folder / "secret.csv"
    )
    audit.save(folder / "audit.html")
    assert not any(
        word in (folder / "audit.html").read_text("utf-8")
        for word in ("ACME-", "K-700", "private-folder", "secret.csv")
    )


def test_if_one_output_fails_none_is_written(tmp_path):
    (tmp_path / "audit.json").write_text("old")
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "summary.md.j2").write_text("{{ missing.thing }}")
    audit = reportgen.audit(TEN_MONTHS, BOTH, templates=tmp_path / "own")
    with pytest.raises(ReportgenError, match="custom template failed"):
        audit.save(tmp_path / "audit.json", tmp_path / "audit.md")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.json", "own"]
    assert (tmp_path / "audit.json").read_text() == "old"


def test_a_report_that_is_open_on_windows_leaves_the_others_alone(tmp_path, monkeypatch):
    def replace_as_on_windows(source, target):
        if "open.json" in (source.name, target.name):
            raise PermissionError(13, "The file is being used by another process")
        return source.rename(target)

    paths = [tmp_path / "closed.json", tmp_path / "open.json"]
    for path in paths:
        path.write_text("old")
    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    with pytest.raises(ReportgenError, match=r"open\.json.*Close it if it is open"):
        reportgen.audit(TEN_MONTHS, BOTH).save(*paths)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    (tmp_path / "table.md").write_text("term,estimate")
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(ReportgenError, match="one of the audit's inputs"):
        reportgen.audit(TEN_MONTHS, BOTH, reported=tmp_path / "table.md", outputs=tmp_path / "link/table.md")


@pytest.mark.parametrize("embed", [True, False])
def test_embedded_data_are_announced_where_a_reader_starts(embed, tmp_path):
    audit = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra", embed_data=embed)
    audit.save(*(tmp_path / f"audit.{kind}" for kind in ("pdf", "html", "eml")))
    message = email.message_from_bytes((tmp_path / "audit.eml").read_bytes(), policy=email.policy.default)
    openings = [
        pypdf.PdfReader(tmp_path / "audit.pdf").pages[0].extract_text(),
        (tmp_path / "audit.html").read_text("utf-8").partition("</header>")[0],
        message.get_body().get_content(),
        audit._repr_html_(),
    ]
    assert ["carries the data" in text for text in openings] == [embed] * 4
    assert ("Data are embedded" in repr(audit)) == embed
    assert reportgen.verify(tmp_path / "audit.eml", TEN_MONTHS)


def render_with(folder, name, text):
    (folder / "own" / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / "own" / name).write_text(text)
    reportgen.audit(TEN_MONTHS, BOTH, templates=folder / "own").save(folder / "audit.html")
    return (folder / "audit.html").read_text("utf-8")


def test_one_template_can_be_overridden_and_still_verifies(tmp_path):
    page = render_with(
        tmp_path,
        "sections/method.html.j2",
        '<p>House rule 7</p>{% include "default/sections/method.html.j2" %}',
    )
    assert "House rule 7" in page
    assert "variance inflation factors" in page
    assert reportgen.verify(tmp_path / "audit.html", TEN_MONTHS)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("report.html.j2", "{{ record.__class__.__init__.__globals__ }}", "unsafe"),
        ("report.html.j2", "{% include '../pyproject.toml' %}", "custom template failed"),
        ("report.html.j2", "{% if %}", "line 1"),
        ("sections/metod.html.j2", "", "Did you mean 'sections/method.html.j2'?"),
    ],
)
def test_bad_templates_are_refused(tmp_path, name, text, words):
    with pytest.raises(ReportgenError) as caught:
        render_with(tmp_path, name, text)
    assert words in str(caught.value)


@pytest.mark.parametrize("option", ["source", "new_data", "reported", "dictionary"])
def test_saving_replaces_no_input_even_from_another_folder(option, tmp_path, monkeypatch):
    data = design()
    tables = {
        "reported": pd.DataFrame({"term": ["a"], "estimate": [0.7]}),
        "dictionary": pd.DataFrame({"name": ["a"], "label": ["age"]}),
    }
    monkeypatch.chdir(tmp_path)
    tables.get(option, data).to_excel("given.xlsx", index=False)
    audit = reportgen.audit(**{"source": data, "formula": "y ~ a", option: "given.xlsx"})
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(reportgen.ReportgenError, match="one of the audit's inputs"):
        audit.save(tmp_path / "given.xlsx")


def test_a_stored_audit_knows_its_data_by_their_bytes(tmp_path):
    book, other = tmp_path / "data.xlsx", tmp_path / "other.xlsx"
    design().to_excel(book, index=False)
    design(seed=1).to_excel(other, index=False)
    reportgen.audit(book, "y ~ a").save(tmp_path / "audit.json")
    stored = reportgen.load(tmp_path / "audit.json")
    assert stored.record.provenance.file_hashes == {"data": f"sha256:{sha256(book.read_bytes()).hexdigest()}"}
    with pytest.raises(reportgen.ReportgenError, match="one of the audit's inputs"):
        stored.save(book)
    stored.save(other)
    assert "Decision" in pd.ExcelFile(other).sheet_names
