"""How often a p-value and the audit each call an effect real, when the truth is known.

usage: python benchmarks/calibration.py [--runs 400] [--seed 0] [--only PATTERN] [--causes] [--processes N]
"""

import argparse
import re
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scenarios import NO_EFFECT, REAL_EFFECT
from threadpoolctl import threadpool_limits

import reportgen
from reportgen.engine.model import NoConvergence

TABLES = {"no effect": NO_EFFECT, "a real effect": REAL_EFFECT}
UNFITTED = "no convergence"  # Such a run supports nothing, and is always reported.


def claims_under_test(study):
    claims = reportgen.audit(study.data, study.formula, **study.options).claims
    if "claims" in study.options:
        return claims[:1]
    if study.together:
        return [claim for claim in claims if claim.kind == "combined"]
    separate = [claim for claim in claims if claim.kind != "combined"]
    return separate if study.any_input else [claim for claim in separate if claim.about[0] == "x"]


def tally(runs, seed, truth, name):
    """How many runs were significant, how many were supported, and what broke the rest."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{truth}: {name}".encode())])
    significant, supported, causes = 0, 0, Counter()
    with threadpool_limits(1):
        for _ in range(runs):
            try:
                claims = claims_under_test(TABLES[truth][name](rng))
            except NoConvergence:
                causes[UNFITTED] += 1
                continue
            significant += any(claim.p_value is not None and claim.p_value < 0.05 for claim in claims)
            supported += any(claim.verdict == "supported" for claim in claims)
            causes.update(claim.cause for claim in claims if claim.verdict == "fragile")
    return significant, supported, causes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a pattern for the scenarios' names")
    parser.add_argument("--causes", action="store_true", help="also count what made claims fragile")
    parser.add_argument("--processes", type=int, help="by default, one for each core")
    args = parser.parse_args()
    with ProcessPoolExecutor(args.processes) as pool:
        for truth, scenarios in TABLES.items():
            names = [name for name in scenarios if re.search(args.only, f"{truth}: {name}")]
            print(f"\n| {truth} | p < 0.05 | supported |\n|---|--:|--:|")
            tallies = pool.map(partial(tally, args.runs, args.seed, truth), names)
            for name, (significant, supported, causes) in zip(names, tallies, strict=True):
                line = f"| {name} | {significant / args.runs:.0%} | {supported / args.runs:.1%} |"
                print(f"{line} {dict(causes)}" if args.causes or causes[UNFITTED] else line, flush=True)


if __name__ == "__main__":
    main()
