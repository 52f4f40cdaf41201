import multiprocessing
import os
import subprocess
import sys

import pytest
from support import TEN_MONTHS, command

import reportgen

ONE_INPUT = "vasant ~ nakshatra"


def python(script, *args, **options):
    program = [sys.executable, "-P", "-c", script, *args]
    return subprocess.run(program, capture_output=True, text=True, timeout=120, check=False, **options)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / ("too-long-for-a-socket" * 5)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture(scope="module")
def printed_here(tmp_path_factory):
    path = tmp_path_factory.mktemp("here") / "here.pdf"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOURCE_DATE_EPOCH", "86400")
        reportgen.audit(TEN_MONTHS, ONE_INPUT).save(path)
    return path.read_bytes()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_each_system_starts_it_without_running_the_working_folder(
    method, printed_here, scratch, tmp_path, monkeypatch
):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    for name in ("multiprocessing", "pickle", "weasyprint"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a file of the working folder was run')")
    script = f"import multiprocessing as m, reportgen.cli as c; m.set_start_method({method!r}); c.main()"
    done = python(script, "audit", TEN_MONTHS, "--formula", ONE_INPUT, "-o", "there.pdf", cwd=tmp_path)
    assert (done.returncode, done.stderr, list(scratch.iterdir())) == (0, "", [])
    assert (tmp_path / "there.pdf").read_bytes() == printed_here


def test_a_refusal_leaves_no_temporary_file(scratch, tmp_path):
    done = command("audit", TEN_MONTHS, "--formula", "vasant ~ missing", "-o", tmp_path / "audit.pdf")
    assert (done.returncode, done.stderr.count("\n"), list(scratch.iterdir())) == (2, 1, [])


def test_a_printer_that_dies_gives_a_message(tmp_path):
    (tmp_path / "weasyprint.py").write_text("import os; os._exit(9)")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    done = command("demo", "-o", tmp_path / "audit.pdf", env=environment)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "its process ended early" in done.stderr


def test_it_does_not_outlive_its_parent(scratch):
    # The output is read to its end, which comes only when the printer has closed it too.
    script = (
        "import os\nfrom reportgen.rendering.printer import printer_process\n"
        "with printer_process(): os._exit(7)"
    )
    assert python(script).returncode == 7
