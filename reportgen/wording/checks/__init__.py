"""What each check found, and what that means for this model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.record.base import Reason, Status
from reportgen.wording.checks import fits, gaps, inputs, reproduction, stability
from reportgen.wording.checks.base import Found
from reportgen.wording.words import Mark, Table, Words

CHECKS: dict[str, tuple[str, Callable[[Words, Any], Found]]] = {
    "reproduction": ("Reproduction", reproduction.describe),
    "pair_correlation": ("Pair correlation", inputs.pair_correlation),
    "solo_vs_joint": ("Alone against together", gaps.solo_vs_joint),
    "sign_flip": ("Sign flips", gaps.sign_flip),
    "fit_comparison": ("Fit comparison", fits.describe),
    "refit_stability": ("Refit stability", stability.describe),
    "variance_inflation": ("Variance inflation", inputs.variance_inflation),
    "condition_indices": ("Condition indices", inputs.condition_indices),
    "exact_dependency": ("Exact dependency", inputs.exact_dependency),
}
_REASONS: dict[Reason, tuple[str, str]] = {
    "unavailable": ("not for this model", "This kind of model cannot be checked in this way."),
    "no_outcome": ("needs an outcome", "It needs an outcome, and only the inputs were screened."),
    "one_term": ("nothing to compare", "It needs two or more terms that vary."),
    "too_few_rows": ("too few rows", "There are no more rows than columns."),
    "no_intervals": (
        "no intervals",
        "The fit leaves no residual error, so there are no intervals to compare with.",
    ),
    "no_estimates": ("no estimates", "No input’s coefficient is identifiable."),
    "no_match": ("nothing to compare", "None of the reported coefficients could be compared with the refit."),
}


@dataclass(frozen=True)
class CheckText:
    id: str
    title: str
    mark: Mark
    glance: str
    sentences: Sequence[str]
    tables: Sequence[Table]
    assessed: bool
    passed: bool


def describe_checks(words: Words) -> list[CheckText]:
    described = []
    for check_id, check in words.record.checks.items():
        title, describe = CHECKS[check_id]
        if check.reason:
            glance, sentence = _REASONS[check.reason]
            found = Found(glance, [sentence])
        else:
            found = describe(words, check)
        sentences, passed = (
            [sentence for sentence in found.sentences if sentence],
            check.status is Status.PASS,
        )
        described.append(
            CheckText(
                check_id,
                title,
                Mark.of(check.status),
                found.glance,
                sentences,
                found.tables,
                not check.reason,
                passed,
            )
        )
    return described
