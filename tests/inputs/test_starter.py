import re

import pytest
from support import design

import reportgen
from reportgen.cli.starter import write_starter


@pytest.mark.parametrize("formula", ["y ~ g + a", "y ~ C(n) + log(w) + a"])
def test_the_claim_to_start_from_is_about_a_plain_number(formula, tmp_path):
    design().to_csv(tmp_path / "data.csv", index=False)
    settings = tmp_path / "audit.toml"
    write_starter(tmp_path / "data.csv", {"formula": formula}, settings)
    settings.write_text(re.sub(r"# (\[\[claims\]\]|claim =)", r"\1", settings.read_text("utf-8")), "utf-8")
    assert reportgen.audit(settings).claims[0].as_typed == "a > 0"
