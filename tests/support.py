"""Data and shortcuts that the tests share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.wording.document import Document

EXAMPLES = Path(__file__).parents[1] / "examples"
TEN_MONTHS = EXAMPLES / "ten-months" / "data.csv"
BOTH = "vasant ~ nakshatra + chandana"


def normal(rows, names, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.normal(size=rows) for name in names.split()})


def design(rows=60, seed=0):
    """An overlapping pair, an unrelated input, a category, and an outcome of each family."""
    rng = np.random.default_rng([seed, 1])
    data = normal(rows, "a b c y", seed)
    data["b"] = data.a + 0.2 * data.b
    data["g"] = rng.permutation(np.resize(list("pqr"), rows))
    data["site"] = np.resize(list("uvwxyz"), rows)
    data["w"] = rng.uniform(0.5, 3, rows)
    data["n"] = rng.integers(1, 4, rows)
    signal = 0.7 * data.a - 0.6 * data.c + 0.9 * (data.g == "q")
    return data.assign(
        y=signal + 0.5 * data.y,
        event=(signal > rng.logistic(size=rows)) * 1,
        visits=rng.poisson(np.exp(1 + signal / 2)),
        cost=rng.gamma(6, np.exp(signal / 2) / 6),
    )


def document(*args, **options):
    """All that the report of this audit says."""
    return Document(reportgen.audit(*args, **options).record)


def claim(audit, kind, subject):
    (found,) = (each for each in audit.claims if each.kind == kind and each.about[0] == subject)
    return found


def challenge(found, name):
    (result,) = (each for each in found.challenges if each.name == name)
    return result


def ruling(found):
    return found.verdict, found.cause


def members(audit):
    return sorted(sorted(group.members) for group in audit.groups)


def refusal(*args, **options):
    with pytest.raises(reportgen.ReportgenError) as caught:
        reportgen.audit(*args, **options)
    return str(caught.value)


def leaves(value, path=""):
    """A nested record as {path: leaf}."""
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, inner in items for key, leaf in leaves(inner, f"{path}.{name}").items()}


def findings(audit, without=()):
    """Every figure and verdict, but for paths that contain one of these words."""
    skipped = (".options", ".provenance", ".data", *without)
    return {
        path: leaf
        for path, leaf in leaves(audit.to_dict()).items()
        if not any(word in path for word in skipped)
    }


def assert_same(found, expected, without=(), rel=1e-6):
    ours, theirs = findings(found, without), findings(expected, without)
    close = {
        path: pytest.approx(leaf, rel=rel, abs=1e-9) if isinstance(leaf, float) else leaf
        for path, leaf in theirs.items()
    }
    assert {path: leaf for path, leaf in ours.items() if leaf != close.get(path)} == {}
    assert ours.keys() == theirs.keys()


def assert_reproduced(audit, estimates, errors):
    assert audit.record.checks["reproduction"].status == "pass"
    found = audit.record.coefficients.values()
    assert sorted(each.estimate for each in found) == pytest.approx(sorted(estimates), abs=1e-3)
    assert sorted(each.se for each in found) == pytest.approx(sorted(errors), rel=1e-3)


def command(*args, **options):
    program = [sys.executable, "-m", "reportgen", *map(str, args)]
    return subprocess.run(program, capture_output=True, text=True, timeout=120, check=False, **options)
