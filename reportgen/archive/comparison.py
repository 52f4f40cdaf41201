"""The differences between a stored record and the same audit computed again."""

import math
from collections.abc import Iterator
from typing import Any

from reportgen.record import Record

# How the data were read and the report dressed. A copy saved another way may differ in these.
_NOT_FINDINGS = ("method_version", "options", "presentation", "provenance", "reported", "data", "claims")
_ROW_NUMBERS = ("loo_min_row", "loo_max_row")
TOLERANCE, GLM_TOLERANCE = 1e-6, 1e-5  # Of a figure, or of its standard error.
NEGLIGIBLE = 1e-9


def differences(stored: Record, fresh: Record, same_wording: bool) -> Iterator[str]:
    """Data first, then verdicts, then figures."""
    if stored.provenance.data_hash != fresh.provenance.data_hash:
        yield (
            "Data: the values differ from those that the report was made from, if only in their last digits."
        )
    if fresh.provenance.new_data_hash not in (None, stored.provenance.new_data_hash):
        yield "Data: the new rows differ from those that the report was made from."
    if len(stored.claims) != len(fresh.claims):
        yield (
            f"Verdict: the report has {len(stored.claims):,} claims, and the data give {len(fresh.claims):,}."
        )
    old, new = stored.to_dict(), fresh.to_dict()
    claims = list(enumerate(zip(old["claims"], new["claims"], strict=False), start=1))
    for number, (was, now) in claims:
        if was["verdict"] != now["verdict"]:
            yield (
                f"Verdict: C{number} ({now['text']}) is {was['verdict']} in the report, and {now['verdict']}"
                " from the data."
            )
    comparer = _Comparer(fresh)
    for key in (key for key in new if key not in _NOT_FINDINGS):
        yield from comparer.compare(key, old[key], new[key])
    for number, (was, now) in claims:
        ignored = {"verdict": None} | ({} if same_wording or now["kind"] == "stated" else {"text": None})
        yield from comparer.compare(f"C{number}", was | ignored, now | ignored)


class _Comparer:
    def __init__(self, fresh: Record) -> None:
        worst = max((term.vif ** (1 / term.df) for term in fresh.terms.values() if term.vif), default=1.0)
        usual = TOLERANCE if fresh.fit is None or fresh.fit.sse is not None else GLM_TOLERANCE
        self._tolerance = min(max(usual, 1e-13 * math.sqrt(worst)), 1e-2)  # Ill-conditioning costs digits.
        # What is left of a perfect fit is rounding error, which differs between machines.
        self._perfect = fresh.fit is not None and fresh.fit.perfect
        sizes = [
            abs(found.estimate or 0.0) * max(found.spread or 1.0, 1.0)
            for found in fresh.coefficients.values()
        ]
        self._floor = NEGLIGIBLE * max([1.0, *sizes] if self._perfect else [1.0])

    def compare(self, where: str, was: Any, now: Any, error: float | None = None) -> Iterator[str]:
        if isinstance(was, dict) and isinstance(now, dict):
            for key in was | now:
                if not (self._perfect and key in _ROW_NUMBERS):
                    inner = None if key == "p_value" else now.get("se") or error
                    yield from self.compare(f"{where}.{key}", was.get(key), now.get(key), inner)
        elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
            for index, pair in enumerate(zip(was, now, strict=True)):
                yield from self.compare(f"{where}[{index}]", *pair, error)
        elif was != now and not self._close(was, now, error):
            yield f"Figure: {where} is {_shown(was)} in the report, and {_shown(now)} from the data."

    def _close(self, was: Any, now: Any, error: float | None) -> bool:
        floor = self._floor if error is None else self._tolerance * error
        return (
            isinstance(was, float)
            and isinstance(now, float)
            and math.isclose(was, now, rel_tol=self._tolerance, abs_tol=floor)
        )


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"a list of {len(value):,}"
    return "absent" if value is None else f"{value:.9g}" if isinstance(value, float) else str(value)[:200]
