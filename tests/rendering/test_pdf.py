import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pypdf
import pytest
from PIL import Image
from support import BOTH, EXAMPLES, TEN_MONTHS, design, normal

import reportgen
from reportgen.rendering import printer

NO_GLYPH = "\U0002fffd"  # Unassigned, so no font has it.


def pages(path):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(path).pages]


def awkward(folder):
    Image.new("RGBA", (90, 30), (200, 0, 0, 128)).save(folder / "logo.png")
    names = {"a": "$10k-$20k <b>", "b": f"Доход {NO_GLYPH}\x1b", "c": "الدخل 売上"}
    audit = reportgen.audit(
        design().rename(columns=names),
        outcome="y",
        inputs=list(names.values()),
        logo=folder / "logo.png",
        paper="letter",
        embed_data=True,
    )
    audit.save(folder / "awkward.pdf")
    return folder / "awkward.pdf"


def test_structure(tmp_path):
    audit = reportgen.audit(TEN_MONTHS, BOTH, title="Ten months", reviewer="Second line")
    audit.save(tmp_path / "audit.pdf")
    reader, texts = pypdf.PdfReader(tmp_path / "audit.pdf"), pages(tmp_path / "audit.pdf")
    assert list(reader.attachments) == ["audit.json"]
    assert json.loads(reader.attachments["audit.json"][0]) == audit.to_dict()
    assert "/StructTreeRoot" in reader.root_object
    assert [item.title for item in reader.outline if not isinstance(item, list)][:2] == [
        "Ten months",
        "What can be quoted",
    ]
    assert all(
        "Ten months" in text and f"Page {k} of {len(texts)}" in text for k, text in enumerate(texts, 1)
    )
    assert "Before sign-off" in texts[0]
    assert "Second line" in " ".join(texts)
    assert not any(page.images for page in reader.pages)  # Charts are vector.


def test_awkward_names_are_shown_or_named(tmp_path):
    text = "".join("".join(pages(path := awkward(tmp_path))).split())
    assert all(part in text for part in ("$10k-$20k<b>", "Доход[U+2FFFD][U+001B]", "U+2FFFD(unnamed)"))
    assert round(pypdf.PdfReader(path).pages[0].mediabox.width) == 612


@pytest.mark.skipif(not shutil.which("verapdf"), reason="veraPDF is not installed, so PDF/A is not validated")
def test_every_example_is_valid_pdf_a(tmp_path):
    files = [awkward(tmp_path)]
    for settings in EXAMPLES.glob("*/audit.toml"):
        files.append(tmp_path / f"{settings.parent.name}.pdf")
        reportgen.audit(settings).save(files[-1])
    assert len(files) > 12
    done = subprocess.run(
        ["verapdf", "--format", "text", "--flavour", "3a", *files],
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | {"JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"},  # For a short run.
    )
    assert re.findall("^(PASS|FAIL)", done.stdout, re.MULTILINE) == ["PASS"] * len(files), done.stdout


def overflowing(document):
    """Text that WeasyPrint draws beyond the page's content, or beyond its table cell."""
    for page in document.pages:
        box = page._page_box
        stack = [(box.children[0], box.margin_left + box.width)]
        while stack:
            each, edge = stack.pop()
            if getattr(each, "text", "").strip() and each.position_x + each.width > edge + 1:
                yield each.text
            edge = (
                each.border_box_x() + each.border_width()
                if each.element_tag in ("td", "th") and hasattr(each, "colspan")
                else edge
            )
            stack += [(child, edge) for child in getattr(each, "children", ())]


@pytest.mark.parametrize(("inputs", "length", "paper"), [(100, 4, "a4"), (7, 60, "letter")])
def test_page_one_answers_and_nothing_is_clipped(inputs, length, paper, tmp_path, monkeypatch):
    names = [f"{k:03}".rjust(length, "w" if k % 2 else "x") for k in range(inputs)]
    data = normal(700, " ".join(["y", *names])).assign(
        level=np.resize([f"Level number {k}" for k in range(50)], 700)
    )
    data[names[1]] = data[names[0]] + data[names[1]] / 20
    data["y"] += data[names[::3]].sum(axis=1)
    documents, sealed = [], printer._sealed_pdf
    monkeypatch.setattr(printer, "_sealed_pdf", lambda each, job: documents.append(each) or sealed(each, job))
    reportgen.audit(data, outcome="y", paper=paper, embed_data=True).save(tmp_path / "audit.pdf")
    texts = pages(tmp_path / "audit.pdf")
    assert "Before sign-off" in texts[0]
    assert "What each input goes with" in texts[0]
    assert all(name in "".join("".join(texts).split()) for name in names)
    assert list(overflowing(documents[-1])) == []


def test_threads_write_the_same_pdf_and_leave_no_trace(tmp_path, monkeypatch, caplog):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    audit, stdout = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra"), sys.stdout
    paths = [tmp_path / f"{number}.pdf" for number in range(4)]
    with caplog.at_level(logging.WARNING):
        audit.save(paths[0])
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(audit.save, paths[1:]))
    assert len({path.read_bytes() for path in paths}) == 1
    assert sys.stdout is stdout
    assert (list(scratch.iterdir()), caplog.messages) == ([], [])


def test_a_template_can_read_no_file(tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "private.png")
    (tmp_path / "private.txt").write_text("secret")
    (tmp_path / "own").mkdir()
    links = (
        f'<img alt="x" src="{(tmp_path / "private.png").as_uri()}"><a rel="attachment"'
        f' href="{(tmp_path / "private.txt").as_uri()}">x</a>'
    )
    (tmp_path / "own" / "report.html.j2").write_text(f"<html lang=en><title>t</title><body>{links}</body>")
    reportgen.audit(TEN_MONTHS, BOTH, templates=tmp_path / "own").save(tmp_path / "audit.pdf")
    reader = pypdf.PdfReader(tmp_path / "audit.pdf")
    assert (list(reader.attachments), list(reader.pages[0].images)) == (["audit.json"], [])
    assert not any("/FS" in each.get_object() for each in reader.pages[0].annotations or ())


def test_the_sample_in_the_manual_verifies():
    assert reportgen.verify(
        Path(__file__).parents[2] / "docs" / "sample.pdf", EXAMPLES / "house-prices" / "data.csv"
    )
