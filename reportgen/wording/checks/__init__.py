"""What each check found, and what that means for this model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from reportgen.record.base import Reason
from reportgen.wording.checks import fits, gaps, inputs, reproduction, second_sample, stability
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.no_rows import UNMEASURED_OVERLAP
from reportgen.wording.tables import Mark, TextTable
from reportgen.wording.words import Words


class CheckWording(NamedTuple):
    """A check's title, the question that it answers, and the function that describes its record."""

    title: str
    question: str
    describe: Callable[[Words, Any], CheckDescription]


CHECKS = {
    "reproduction": CheckWording(
        "Reproduction", "Is this the model that was handed over?", reproduction.describe
    ),
    "population_shift": CheckWording(
        "Population shift",
        "Are the new rows like those that the model was fitted on?",
        second_sample.describe,
    ),
    "pair_correlation": CheckWording(
        "Pair correlation", "Do any two inputs move together?", inputs.pair_correlation
    ),
    "solo_vs_joint": CheckWording(
        "Effect of the other inputs",
        "Does a coefficient change when the other inputs join the model?",
        gaps.solo_vs_joint,
    ),
    "sign_flip": CheckWording(
        "Reversed signs", "Does an input point the other way when it is the only one?", gaps.sign_flip
    ),
    "fit_comparison": CheckWording("Fit comparison", "Would a smaller model do as well?", fits.describe),
    "refit_stability": CheckWording(
        "Rows left out", "Do the signs hold when a few rows are left out?", stability.describe
    ),
    "variance_inflation": CheckWording(
        "Variance inflation",
        "How much precision does overlap cost? A variance inflation factor (VIF) of 1 means none.",
        inputs.variance_inflation,
    ),
    "condition_indices": CheckWording(
        "Condition indices", "Is some combination of the inputs nearly constant?", inputs.condition_indices
    ),
    "exact_dependency": CheckWording(
        "Exact dependency", "Does any column follow exactly from the others?", inputs.exact_dependency
    ),
}
_NOT_ASSESSED: dict[Reason, CheckDescription] = {
    "unavailable": CheckDescription(
        "cannot be done for this kind of model", ["This kind of model cannot be checked in this way."]
    ),
    "no_outcome": CheckDescription(
        "needs an outcome", ["It needs an outcome, and only the inputs were screened."]
    ),
    "one_term": CheckDescription("needs two inputs", ["It needs two or more terms that vary."]),
    "too_few_rows": CheckDescription(
        "needs more rows than columns", ["There are no more rows than columns."]
    ),
    "no_intervals": CheckDescription(
        "the fit is perfect, so there are no intervals",
        ["The fit leaves no residual error, so there are no intervals to compare with."],
    ),
    "no_estimates": CheckDescription("no input has an estimate", ["No input’s coefficient is identifiable."]),
    "instruments": CheckDescription("needs the rows", [UNMEASURED_OVERLAP]),
    "no_match": CheckDescription(
        "none of the coefficients handed over could be compared",
        ["None of the reported coefficients could be compared with the refit."],
    ),
}
_NEEDS_ROWS = CheckDescription("needs the rows", ["It needs the rows, and only a covariance was given."])


@dataclass(frozen=True)
class CheckText:
    """All that a report says of one check."""

    id: str
    title: str
    question: str
    mark: Mark
    glance: str  # What it found, in a few words.
    sentences: Sequence[str]
    tables: Sequence[TextTable]
    assessed: bool
    is_brief: bool  # Whether its glance says all that a reader needs.


def describe_checks(words: Words) -> list[CheckText]:
    """The text of every check, in the record's order."""
    texts = []
    for check_id, check in words.record.checks.items():
        wording = CHECKS[check_id]
        description = _NOT_ASSESSED[check.reason] if check.reason else wording.describe(words, check)
        if check.reason == "unavailable" and words.record.model.no_rows:
            description = _NEEDS_ROWS
        texts.append(
            CheckText(
                id=check_id,
                title=wording.title,
                question=wording.question,
                mark=Mark.of(check.status),
                glance=description.glance,
                sentences=[sentence for sentence in description.sentences if sentence],
                tables=description.tables,
                assessed=not check.reason,
                is_brief=not (check.status.severity or description.tables or description.in_full),
            )
        )
    return texts
