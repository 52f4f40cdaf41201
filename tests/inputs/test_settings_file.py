"""What a settings file that came from someone else may do, and what it may not."""

import pytest
from PIL import Image
from support import command, design, refusal

import reportgen

# Each key's lines, with a gap for the folder that they copy from.
COPYING = {
    "embed_data": 'data = "{}/data.csv"\nembed_data = true',
    "show_levels": 'data = "{}/data.csv"\nshow_levels = ["g"]',
    "logo": 'data = "own/data.csv"\nlogo = "{}/logo.png"',
    "templates": 'data = "own/data.csv"\ntemplates = "{}/templates"',
    "reported": 'data = "own/data.csv"\nreported = "{}/table.txt"',
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Call it with a file's lines. `package/own` and `private`, the home folder, hold the same files."""
    for folder in (tmp_path / "package" / "own", tmp_path / "private"):
        (folder / "templates").mkdir(parents=True)
        (folder / "templates" / "summary.md.j2").write_text("House summary")
        (folder / "table.txt").write_text("term,estimate\na,0.7\n")
        design().to_csv(folder / "data.csv", index=False)
        Image.new("RGB", (9, 9)).save(folder / "logo.png")
    (tmp_path / "package" / "link").symlink_to(tmp_path / "private")
    monkeypatch.chdir(tmp_path / "package")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "private"))

    def write(lines):
        (tmp_path / "package" / "audit.toml").write_text(f'formula = "y ~ a + g"\n{lines}\n')
        return "audit.toml"

    return write


@pytest.mark.parametrize("key", COPYING)
@pytest.mark.parametrize(
    "folder", ["../private", "own/../../private", r"..\\private", "link", "~", "./~", "/"]
)
def test_nothing_is_copied_from_outside(package, key, folder, tmp_path):
    folder = (tmp_path / "private").as_posix() if folder == "/" else folder
    assert f"give --{key.replace('_', '-')} on the command line" in refusal(
        package(COPYING[key].format(folder))
    )


@pytest.mark.parametrize("key", COPYING)
def test_it_is_copied_from_inside_or_when_the_user_asks(package, key):
    asked = {
        "embed_data": True,
        "show_levels": "g",
        "logo": "~/logo.png",
        "templates": "~/templates",
        "reported": "~/table.txt",
    }
    inside = reportgen.audit(package(COPYING[key].format("own")))
    outside = reportgen.audit(package(COPYING[key].format("../private")), **{key: asked[key]})
    assert str(inside) == str(outside)


def test_outside_data_are_audited_if_they_are_not_copied(package):
    assert (
        reportgen.audit(package(COPYING["embed_data"].format("link")), embed_data=False).record.rows.used
        == 60
    )


def test_the_file_cannot_embed_data_that_the_user_gives(package):
    assert "--embed-data" in refusal(package(COPYING["embed_data"].format("own")), data=design())


def test_a_folder_of_data_may_hold_no_link_that_leads_out(package, tmp_path):
    parts = tmp_path / "package" / "parts"
    (parts / "year=1").mkdir(parents=True)
    (parts / "year=1" / "a.csv").symlink_to(tmp_path / "package" / "own" / "data.csv")
    settings = package('data = "parts"\nembed_data = true')
    assert reportgen.audit(settings).record.rows.used == 60
    (parts / "loop").symlink_to(parts)
    (parts / "year=1" / "b.csv").symlink_to(tmp_path / "private" / "data.csv")
    assert "--embed-data" in refusal(settings)


@pytest.mark.parametrize("output", ["../audit.md", "link/audit.md", "~/audit.md", "./~/audit.md"])
def test_nothing_is_written_outside(package, output):
    assert "outside its own folder" in refusal(package(f'data = "own/data.csv"\noutputs = ["{output}"]'))


def test_a_windows_path_that_toml_takes_for_an_escape_is_explained(package):
    assert "forward slashes" in refusal(package(r'data = "own\table.txt"'))


def test_only_a_report_is_replaced_unless_the_user_names_the_file(package, tmp_path):
    readme = tmp_path / "package" / "README.md"
    readme.write_text("Our notes.")
    settings = package(
        'data = "own/data.csv"\ntemplates = "own/templates"\noutputs = ["a.json", "README.md"]'
    )
    refused = command("audit", settings)
    assert (refused.returncode, readme.read_text(), readme.with_name("a.json").exists()) == (
        2,
        "Our notes.",
        False,
    )
    assert "would replace README.md" in refused.stderr
    assert command("audit", settings, "-o", "README.md").returncode == 0
    assert command("audit", settings).returncode == 0


def test_python_does_not_write_the_files_outputs(package, tmp_path):
    reportgen.audit(package('data = "own/data.csv"\noutputs = ["audit.json"]'))
    assert not (tmp_path / "package" / "audit.json").exists()
