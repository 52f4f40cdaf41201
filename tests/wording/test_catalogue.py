"""An organisation can reword the report."""

import pytest
from support import BOTH, TEN_MONTHS

import reportgen


def saved(folder, catalogue):
    (folder / "own").mkdir()
    (folder / "own" / "catalogue.toml").write_bytes(catalogue)
    reportgen.audit(TEN_MONTHS, BOTH, templates=folder / "own").save(folder / "a.html", folder / "a.md")
    return [(folder / name).read_text("utf-8") for name in ("a.html", "a.md")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_entry_is_reworded_in_every_format_and_the_report_verifies(encoding, tmp_path):
    own = '[findings.overlap_of_all]\r\ntext = "Règle 7 <b> covers {inputs}."'
    html, markdown = saved(tmp_path, own.encode(encoding))
    assert "Règle 7 &lt;b&gt; covers nakshatra and chandana." in html
    assert "covers nakshatra and chandana." in markdown
    assert "Report their joint effect." in html
    assert reportgen.verify(tmp_path / "a.html", TEN_MONTHS)


@pytest.mark.parametrize(
    ("own", "words"),
    [
        (b'[marks]\nfragil = "Weak"', "Did you mean 'marks.fragile'"),
        (b'[steps]\nwithdraw = "Drop {claim}."', "has no field claim. Its fields: claims."),
        (b"[marks]\nfragile = 3", "must be one text"),
        (b"[marks", "Cannot read catalogue.toml"),
        (b'[marks]\nfragile = "Fr\xe9le"', "catalogue.toml"),
    ],
)
def test_a_mistake_is_named(own, words, tmp_path):
    with pytest.raises(reportgen.ReportgenError) as caught:
        saved(tmp_path, own)
    assert words in str(caught.value)
