"""How the audit reached its verdicts, for the appendix."""

from reportgen.record.options import Limits
from reportgen.wording.figures import plain
from reportgen.wording.words import Words

_VERDICTS = (
    "A claim takes the first verdict that fits: not identifiable if the data cannot determine the quantity; "
    "contradicted if the whole interval disagrees with it under every stress test; not established if part "
    "of the interval does; fragile if a stress test breaks it; and otherwise supported. "
    "An input with several coefficients is tested as a whole."
)
_DECISION = (
    "A model is not ready if its coefficients cannot be reproduced, or if a claim of the author’s is "
    "contradicted or not identifiable. It has conditions if another of those claims is not supported or, "
    "where the author makes none, if an input is fragile or blurred by overlap."
)
_DECISION_FOR_PREDICTION = (
    "A model for prediction is not ready if its coefficients cannot be reproduced or are not finite, or if "
    "new rows leave the fitted pattern. It has conditions if inputs overlap and no new rows were given. "
    "Any claims of the author’s count too."
)


def method(words: Words) -> list[str]:
    """The paragraphs on verdicts, stress tests and thresholds."""
    record = words.record
    if record.fit is None:
        return [_thresholds(words)]
    intervals = f"Intervals are two-sided at {words.level}, and use the model’s own kind of standard error."
    if record.model.no_rows:
        return [
            f"{intervals} No stress test could be run, so no claim is better than unchallenged.",
            _thresholds(words),
        ]
    run = {result.name for claim in record.claims for result in claim.challenges if result.held is not None}
    tests = "; ".join(challenge.description for challenge in record.challenges if challenge.name in run)
    refits = "Every refit uses the audited rows and weights. Rows are numbered from 1, counting any left out."
    stress_tests = f"The stress tests that applied here are: {tests}. {refits}" if tests else refits
    decision = _DECISION_FOR_PREDICTION if record.options.purpose == "prediction" else _DECISION
    return [f"{intervals} {_VERDICTS} {decision}", stress_tests, _thresholds(words)]


def _thresholds(words: Words) -> str:
    thresholds = words.record.options.thresholds
    sentences = [
        "The checks’ limits are rules of thumb.",
        _limits("Correlation", thresholds.pair_correlation),
        _limits("VIF per column", thresholds.variance_inflation),
        _limits("Condition number", thresholds.condition_indices),
        "These fail only where a group is involved. Powers and products are graded after centring.",
    ]
    if not words.record.model.scale.quadratic:
        sentences.append("VIFs come from the fit’s information matrix.")
    return " ".join(sentences)


def _limits(name: str, limits: Limits) -> str:
    return f"{name}: review at {plain(limits.review)}, fail at {plain(limits.fail)}."
