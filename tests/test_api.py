import doctest
import inspect
import re
from pathlib import Path

import pytest
from support import BOTH, TEN_MONTHS, refusal

import reportgen
from reportgen import api, results
from reportgen.cli import commands
from reportgen.inputs.settings import KEYS

PUBLIC = [
    reportgen.audit,
    reportgen.verify,
    reportgen.diff,
    reportgen.load,
    reportgen.Audit.save,
    reportgen.Audit.failing,
    reportgen.Audit.to_dict,
]
FITTED_ON = {"X", "y", "sample_weight"}


def parameters(function):
    return set(inspect.signature(function).parameters) - {"self"}


def test_keywords_options_and_keys_are_the_same():
    keywords = parameters(reportgen.audit) - {"source", "unknown", *FITTED_ON}
    options = {parameter.name for parameter in commands.audit.params}
    # In Python, failing() stands for the gate. The rest are too nested for a command line.
    assert keywords | {"fail_on"} == options | {"thresholds", "responses", "findings"} == set(KEYS)
    verify_options = {parameter.name for parameter in commands.verify.params}
    assert parameters(reportgen.verify) - {"unknown", *FITTED_ON} == verify_options


def test_the_manual_names_every_option():
    manual = (Path(__file__).parents[1] / "docs" / "commands.md").read_text("utf-8")
    flags = [parameter.opts[0] for parameter in commands.audit.params if parameter.name != "data"]
    assert set(flags) <= set(re.findall(r"-[a-z-]+", manual))


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_every_parameter_is_documented(function):
    text = inspect.getdoc(function)
    section = text.partition("Parameters\n")[2].partition("\n\n")[0]
    headings = re.findall(r"^\**(\w[\w, ]*?)(?: :.*)?$", section, re.MULTILINE)
    assert {name for heading in headings for name in heading.split(", ")} == parameters(function)
    assert ">>>" in text


@pytest.mark.parametrize("module", [api, results], ids=["api", "results"])
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(module)
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_the_interface_can_be_discovered():
    assert set(reportgen.__all__) <= set(dir(reportgen))
    assert Path(reportgen.__file__).with_name("py.typed").is_file()


def test_a_misspelt_keyword_gets_a_hint():
    assert "Did you mean 'show_levels'?" in refusal(TEN_MONTHS, BOTH, show_level="month")
    assert "audit.failing" in refusal(TEN_MONTHS, BOTH, fail_on="fragile")
    with pytest.raises(reportgen.ReportgenError, match="Did you mean 'encoding'"):
        reportgen.verify("audit.pdf", TEN_MONTHS, encodng="utf-8")


def test_the_singular_of_a_repeatable_option_is_a_keyword(tmp_path):
    audit = reportgen.audit(TEN_MONTHS, BOTH, claim="chandana > 0", output=tmp_path / "audit.json")
    assert reportgen.load(tmp_path / "audit.json").claims[0] == audit.claims[0]
    assert audit.claims[0].kind == "stated"


@pytest.mark.parametrize("claims", [[], ["nakshatra > 0", "nakshatra < 9"]], ids=["automatic", "stated"])
def test_every_gated_claim_fails_if_the_model_does_not_reproduce(claims):
    def audit(slope):
        table = {"Intercept": 0.5, "nakshatra": slope}
        return reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra", claims=claims, reported=table)

    assert audit(1.5).failing("contradicted") == []
    other = audit(-3.2)
    assert other.failing("contradicted") == list(other.claims[: len(claims) or None]) != []
