"""The checklist. Each check is one module here, and one line in `run_checks`."""

from collections.abc import Sequence

from reportgen.analysis.checks.condition_indices import condition_indices
from reportgen.analysis.checks.exact_dependency import exact_dependency
from reportgen.analysis.checks.fit_comparison import Baseline, fit_comparison
from reportgen.analysis.checks.gaps import find_gaps
from reportgen.analysis.checks.pair_correlation import pair_correlation
from reportgen.analysis.checks.refit_stability import refit_stability
from reportgen.analysis.checks.sign_flip import sign_flip
from reportgen.analysis.checks.solo_vs_joint import solo_vs_joint
from reportgen.analysis.checks.variance_inflation import variance_inflation
from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.model import FittedModel
from reportgen.record.base import Status
from reportgen.record.checks import AnyCheck, ConditionIndices, PairCorrelation, VarianceInflation
from reportgen.record.options import Options
from reportgen.record.reproduction import Reproduction
from reportgen.record.second_sample import PopulationShift

_OF_OVERLAP = (PairCorrelation, VarianceInflation, ConditionIndices)


def run_checks(
    model: FittedModel,
    collinearity: Collinearity,
    evidence: Evidence | None,
    reproduction: Reproduction | None,
    baselines: Sequence[Baseline],
    options: Options,
    shift: PopulationShift | None = None,
) -> dict[str, AnyCheck]:
    """In the order in which a report shows them. A screen of the inputs has no evidence."""
    limits, gaps = options.thresholds, find_gaps(collinearity, evidence)
    checks: list[AnyCheck | None] = [
        reproduction,  # None unless coefficients were handed over.
        shift,  # None unless there are new data.
        pair_correlation(model, collinearity, limits.pair_correlation),
        solo_vs_joint(gaps),
        sign_flip(gaps),
        fit_comparison(model, collinearity, evidence, baselines),
        refit_stability(collinearity, evidence, options.by),
        variance_inflation(collinearity, limits.variance_inflation),
        condition_indices(collinearity, limits.condition_indices),
        exact_dependency(collinearity),
    ]
    if not collinearity.is_measured:
        checks = [
            type(check)(status=Status.NOT_ASSESSED, reason="instruments")
            if isinstance(check, _OF_OVERLAP)
            else check
            for check in checks
        ]
    return {check.check_id(): check for check in checks if check}
