"""The certified values of NIST's Statistical Reference Datasets for linear regression (public domain)."""

import os
from pathlib import Path

import pandas as pd
import pytest
from statsmodels.datasets import longley

import reportgen

# Debian's package gretl-data has NIST's files.
FILIP_FILE = Path(os.environ.get("NIST_FOLDER", "/usr/share/gretl/data/nist")) / "Filip.dat"
FILIP = [
    (-1467.48961422980, 298.084530995537),
    (-2772.17959193342, 559.779865474950),
    (-2316.37108160893, 466.477572127796),
    (-1127.97394098372, 227.204274477751),
    (-354.478233703349, 71.6478660875927),
    (-75.1242017393757, 15.2897178747400),
    (-10.8753180355343, 2.23691159816033),
    (-1.06221498588947, 0.221624321934227),
    (-0.670191154593408e-01, 0.142363763154724e-01),
    (-0.246781078275479e-02, 0.535617408889821e-03),
    (-0.402962525080404e-04, 0.896632837373868e-05),
]
LONGLEY = [
    (-3482258.63459582, 890420.383607373),
    (15.0618722713733, 84.9149257747669),
    (-0.358191792925910e-01, 0.334910077722432e-01),
    (-2.02022980381683, 0.488399681651699),
    (-1.03322686717359, 0.214274163161675),
    (-0.511041056535807e-01, 0.226073200069370),
    (1829.15146461355, 455.478499142212),
]


def assert_digits(audit, certified, residual_sd, digits):
    found = [(each.estimate, each.se) for each in audit.coefficients.values()]
    assert found == [pytest.approx(pair, rel=10**-digits, abs=0) for pair in certified]
    assert audit.record.fit.residual_sd == pytest.approx(residual_sd, rel=10**-digits, abs=0)


def test_longley():
    audit = reportgen.audit(longley.load_pandas().data, "TOTEMP ~ GNPDEFL + GNP + UNEMP + ARMED + POP + YEAR")
    assert_digits(audit, LONGLEY, 304.854073561965, digits=11)


@pytest.mark.skipif(not FILIP_FILE.exists(), reason="needs NIST's Filip.dat")
def test_filip():
    data = pd.read_csv(FILIP_FILE, skiprows=60, sep=r"\s+", names=["y", "x"], float_precision="round_trip")
    audit = reportgen.audit(data, "y ~ x + " + " + ".join(f"I(x**{power})" for power in range(2, 11)))
    assert_digits(audit, FILIP, 0.334801051324544e-02, digits=10)
