"""One real use of each library. CI runs these on the newest versions, and on the lowest that are allowed."""

import gzip
import json
from functools import partial

import dask.dataframe as dd
import polars as pl
import pypdf
import pyreadstat
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from distributed import Client
from PIL import Image
from support import command, design

import reportgen
from reportgen import progress
from reportgen.cli import console as progress_bar

pytestmark = pytest.mark.libraries
DATA = design(60)[["y", "a", "b", "g", "event"]].replace({"g": {"p": "Zürich", "q": "Genève"}})
FORMULA = "y ~ a + b + g"
EXPECTED = smf.ols(FORMULA, DATA).fit()


def assert_right(audit, expected=EXPECTED):
    table = audit.coefficients.to_frame()
    assert dict(table.estimate) == pytest.approx(dict(expected.params), rel=1e-4)
    assert dict(table.se) == pytest.approx(dict(expected.bse), rel=1e-4)


WRITERS = {
    "data.csv": partial(DATA.to_csv, index=False, sep=";", decimal=",", encoding="cp1252"),
    "data.csv.gz": partial(DATA.to_csv, index=False),
    "data.parquet": DATA.to_parquet,
    "data.feather": DATA.to_feather,
    "data.xlsx": partial(DATA.to_excel, index=False),
    "data.dta": partial(DATA.astype({"g": "category"}).to_stata, write_index=False, version=118),
    "data.sav": lambda path: pyreadstat.write_sav(DATA, str(path)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_files(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert_right(reportgen.audit(tmp_path / name, FORMULA))


@pytest.mark.parametrize("name", ["data.parquet", "data.xlsx", "data.sav"])
def test_a_damaged_file_is_refused(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(reportgen.ReportgenError, match=name):
        reportgen.audit(path, FORMULA)


def test_frames():
    assert_right(reportgen.audit(DATA, FORMULA))
    assert_right(reportgen.audit(pl.DataFrame(DATA.to_dict("list")), FORMULA))


def test_a_dask_frame_on_a_cluster():
    on_loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, **on_loopback):
        assert_right(reportgen.audit(dd.from_pandas(DATA, npartitions=3), FORMULA))


def test_a_glm_with_a_link_from_statsmodels():
    family = sm.families.Binomial(sm.families.links.CLogLog())
    expected = smf.glm("event ~ a + g", DATA, family=family).fit()
    assert_right(reportgen.audit(DATA, "event ~ a + g", family="binomial", link="cloglog"), expected)


def test_the_command_writes_reports_that_verify(tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(DATA.to_csv(index=False).encode()))
    Image.new("RGB", (90, 30), "navy").save(tmp_path / "logo.jpg")
    outputs = [f"--output=audit.{suffix}" for suffix in ("pdf", "html", "json", "md")]
    options = ["--formula", FORMULA, "--logo", "logo.jpg", "--embed-data", "--claim", "a > 0", *outputs]
    with (tmp_path / "data.csv.gz").open("rb") as data:
        done = command("audit", "-", *options, stdin=data, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads((tmp_path / "audit.json").read_bytes())["model"]["formula"] == FORMULA
    assert FORMULA in pypdf.PdfReader(tmp_path / "audit.pdf").pages[-1].extract_text()
    assert "image/svg+xml" in (tmp_path / "audit.html").read_text("utf-8")
    assert_right(reportgen.load(tmp_path / "audit.pdf"))
    assert reportgen.verify(tmp_path / "audit.pdf")
    assert reportgen.verify(tmp_path / "audit.html", DATA)


def test_the_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar.progress_on_terminal(), progress.stage("Reading", 2) as advance:
        advance(1)
    assert "Reading" in capsys.readouterr().err
