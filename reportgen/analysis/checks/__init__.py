"""The checklist, in the order in which a report shows it."""

from collections.abc import Callable

from reportgen.analysis.checks.condition_indices import condition_indices
from reportgen.analysis.checks.exact_dependency import exact_dependency
from reportgen.analysis.checks.fit_comparison import fit_comparison
from reportgen.analysis.checks.pair_correlation import pair_correlation
from reportgen.analysis.checks.refit_stability import refit_stability
from reportgen.analysis.checks.reproduction import reproduction
from reportgen.analysis.checks.sign_flip import sign_flip
from reportgen.analysis.checks.solo_vs_joint import solo_vs_joint
from reportgen.analysis.checks.variance_inflation import variance_inflation
from reportgen.analysis.study import Study
from reportgen.record.checks import AnyCheck

CHECKLIST: tuple[Callable[[Study], AnyCheck | None], ...] = (
    reproduction,  # None unless coefficients were handed over.
    pair_correlation,
    solo_vs_joint,
    sign_flip,
    fit_comparison,
    refit_stability,
    variance_inflation,
    condition_indices,
    exact_dependency,
)


def run_checks(study: Study) -> dict[str, AnyCheck]:
    return {found.check_id(): found for check in CHECKLIST if (found := check(study))}
