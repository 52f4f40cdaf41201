"""A wide GLM's refits learn their information as they go. They must end where Fisher scoring does."""

import numpy as np
import pandas as pd
import pytest
from support import findings

import reportgen
from reportgen.engine.algebra import newton
from reportgen.engine.models.glm import solver
from reportgen.engine.models.glm import solver as refits


def wide(lone_event):
    rng, rows = np.random.default_rng(3), 1500
    data = pd.DataFrame({f"f{k}": rng.choice(list("abcdefghij"), rows) for k in range(8)})
    data["x"] = rng.normal(size=rows)
    data["near"] = data.x + 0.1 * rng.normal(size=rows)
    data["y"] = (data.x + (data.f0 == "b") > rng.logistic(size=rows)) * 1
    if lone_event:  # Without this level's one event, its coefficient is infinite.
        data.loc[:11, "f1"], data.loc[:11, "y"] = "rare", [1] + 11 * [0]
    return data


@pytest.mark.parametrize("lone_event", [False, True])
def test_learnt_steps_give_the_refits_of_fisher_scoring(lone_event, monkeypatch):
    def audited():
        return findings(reportgen.audit(wide(lone_event), formula="y ~ .", family="binomial"))

    learnt = audited()
    for module in (newton, solver):
        monkeypatch.setattr(module, "WIDE", np.inf)
    monkeypatch.setattr(refits, "CHEAP_INFORMATION", np.inf)
    scored = audited()
    assert learnt.keys() == scored.keys()
    for path, leaf in scored.items():
        if isinstance(leaf, float):  # An interval without a row has an information that is only near.
            tolerance = 1e-2 if ".claims" in path else 1e-3
            assert learnt[path] == pytest.approx(leaf, rel=tolerance, abs=1e-4), path
        elif not isinstance(leaf, str) or len(leaf) < 25:  # Sentences quote such figures.
            assert learnt[path] == leaf, path
