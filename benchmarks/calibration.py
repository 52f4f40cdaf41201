"""How often three rules call an effect supported, when the truth is known.

usage: python benchmarks/calibration.py [--runs 1000] [--seed 0]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import stdtr
from threadpoolctl import threadpool_limits

import reportgen


def noise(rng, rows, memory=0.0, inputs=3):
    """Independent series. Each value carries over `memory` times the one before."""
    columns = lfilter([1], [1, -memory], rng.normal(size=(inputs + 1, rows)))
    return pd.DataFrame(columns.T, columns=["y", *(f"x{k}" for k in range(inputs))])


def effect(table, size, of="x0"):
    return table.assign(y=table.y + size * table[of])


def twin(table, correlation):
    return table.assign(x1=correlation * table.x0 + np.sqrt(1 - correlation**2) * table.x1)


def uneven(table):
    return table.assign(y=table.y * table.x0**2)


def trending(table, slope=3):
    return table.assign(x0=table.x0 + slope * table.index, y=table.y + slope * table.index)


def wild_row(table):
    table.loc[0, ["x0", "y"]] = 10
    return table


def events(rng, table, size, memory=0.0):
    hidden = 0 if not memory else table.y
    return table.assign(y=(size * table.x0 + 0.5 * table.x1 + hidden > rng.logistic(size=len(table))) * 1)


def counts(rng, table, size):
    """Negative binomial counts, with about four times the Poisson variance."""
    mean = np.exp(1.7 + size * table.x0 + 0.3 * table.x1)
    return table.assign(y=rng.poisson(mean * rng.gamma(2, 0.5, len(table))))


def beside_real(table):
    """Other inputs with real effects leave the allowance for many tests little to do."""
    return effect(effect(table, 1, "x1"), 1, "x2")


# Each scenario's family, and how to draw its table.
NO_EFFECT = {
    "plain, 100 rows": ("gaussian", lambda rng: noise(rng, 100)),
    "beside two real effects": ("gaussian", lambda rng: beside_real(noise(rng, 100))),
    "near copy of a real input": ("gaussian", lambda rng: effect(twin(noise(rng, 100), 0.999), 2, "x1")),
    "uneven errors": ("gaussian", lambda rng: uneven(noise(rng, 200))),
    "correlated errors": ("gaussian", lambda rng: noise(rng, 156, 0.8)),
    "mildly correlated errors": ("gaussian", lambda rng: noise(rng, 156, 0.5)),
    "random walks": ("gaussian", lambda rng: noise(rng, 156, 1)),
    "both series trend": ("gaussian", lambda rng: trending(noise(rng, 60, 1))),
    "both drift, with noise": ("gaussian", lambda rng: trending(noise(rng, 100), 1 / 29)),
    "one wild row": ("gaussian", lambda rng: wild_row(noise(rng, 60))),
    "any of forty inputs": ("gaussian", lambda rng: noise(rng, 300, inputs=40)),
    "logistic": ("binomial", lambda rng: events(rng, noise(rng, 300), 0)),
    "logistic, correlated errors": ("binomial", lambda rng: events(rng, noise(rng, 300, 0.9), 0, memory=0.9)),
    "overdispersed Poisson": ("poisson", lambda rng: counts(rng, noise(rng, 200), 0)),
}
REAL_EFFECT = {
    "t about 5, 100 rows": ("gaussian", lambda rng: effect(noise(rng, 100), 0.5)),
    "t about 5, 30 rows": ("gaussian", lambda rng: effect(noise(rng, 30), 1)),
    "VIF 50, 20,000 rows": ("gaussian", lambda rng: effect(twin(noise(rng, 20_000), 0.99), 0.4)),
    "correlated errors": ("gaussian", lambda rng: effect(noise(rng, 156, 0.8), 0.5)),
    "file sorted by outcome": ("gaussian", lambda rng: effect(noise(rng, 100), 0.5).sort_values("y")),
    "logistic": ("binomial", lambda rng: events(rng, noise(rng, 300), 0.75)),
    "logistic, correlated errors": (
        "binomial",
        lambda rng: events(rng, noise(rng, 300, 0.9), 0.7, memory=0.9),
    ),
    "overdispersed Poisson": ("poisson", lambda rng: counts(rng, noise(rng, 200), 0.3)),
}
SCENARIOS = {f"no effect: {name}": each for name, each in NO_EFFECT.items()} | {
    f"real effect: {name}": each for name, each in REAL_EFFECT.items()
}


def calls(family, table, every_input):
    """Whether p < 0.05, that with VIF < 10, and the audit each call x0 (or any input) supported."""
    audit = reportgen.audit(table, outcome="y", inputs=list(table.columns[1:]), family=family)
    df = audit.record.fit.residual_df if family == "gaussian" else np.inf
    found = []
    for claim in audit.claims:
        if claim.kind == "direction" and (every_input or claim.about == ("x0",)):
            fitted = audit.coefficients[claim.about[0]]
            significant = 2 * stdtr(df, -abs(fitted.estimate / fitted.se)) < 0.05
            found.append(
                (
                    significant,
                    significant and audit.terms[claim.about[0]].vif < 10,
                    claim.verdict == "supported",
                )
            )
    return np.any(found, axis=0)


def shares(runs, seed, name):
    family, draw = SCENARIOS[name]
    rng = np.random.default_rng([seed, list(SCENARIOS).index(name)])
    with threadpool_limits(1):
        return np.mean([calls(family, draw(rng), "any of" in name) for _ in range(runs)], axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("| truth | p < 0.05 | p < 0.05 and VIF < 10 | reportgen |\n|---|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for name, row in zip(
            SCENARIOS, pool.map(partial(shares, args.runs, args.seed), SCENARIOS), strict=True
        ):
            print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in row) + " |", flush=True)
