import sys

import jinja2
import pytest

from reportgen.rendering.compiled_templates import CompiledTemplates


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "pycache_prefix", None)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (path := tmp_path / "settings.py").write_text("first")
    return path


def rendered(module, text, **settings):
    loader, cache = jinja2.DictLoader({"page": text}), CompiledTemplates(str(module))
    return jinja2.Environment(loader=loader, bytecode_cache=cache, **settings).get_template("page").render()


def test_stale_code_is_never_run(module):
    (folder := module.with_name("__pycache__")).mkdir()
    assert rendered(module, "{{ '>' }}") == ">"
    assert len(list(folder.iterdir())) == 1
    assert rendered(module, "{{ '<' }}") == "<"
    module.write_text("second")
    assert rendered(module, "{{ '<' }}", autoescape=True) == "&lt;"


def test_a_folder_that_cannot_be_written_is_no_fault(module):
    module.with_name("__pycache__").write_text("not a folder")
    assert rendered(module, "{{ 1 + 1 }}") == "2"
