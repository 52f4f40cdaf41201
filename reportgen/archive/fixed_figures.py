"""The figures that follow from the data and the model alone, whatever the method and the rows' order.

They are compared in a report of any age, and a mismatch is an edit. A field that is not named here is
taken to be one that a method decides.
"""

from reportgen.archive.tolerance import FigureComparer, Mismatch
from reportgen.record import Record
from reportgen.record.checks import VarianceInflation

MODEL = ("outcome", "family", "link", "event", "offset", "covariance", "clusters")
DESIGN = ("columns", "rank", "centred")
ROWS = ("used", "dropped", "observations", "missing", "zero_weight")
FIT = ("r_squared", "adj_r_squared", "sse", "deviance", "null_deviance", "aic", "residual_df", "residual_sd")
COEFFICIENT = ("estimate", "se", "ci_low", "ci_high", "loo_min", "loo_max", "spread")
# These are exact only for least squares. For other models, a method decides which rows to refit.
ROW_LEFT_OUT = ("loo_min", "loo_max", "solo_loo_min", "solo_loo_max")
# These depend on which columns count as one term, so they are fixed only while the term is the same.
COEFFICIENT_OF_SAME_TERM = ("solo", "solo_loo_min", "solo_loo_max")
CLAIM = ("estimate", "coefficient", "above", "below", "sentence")


def fixed_mismatches(stored: Record, fresh: Record) -> list[Mismatch]:
    """The fixed figures in which two records differ. Those of claims are compared with the claims."""
    comparer = FigureComparer(fresh)
    found = comparer.field_mismatches("model", stored.model, fresh.model, MODEL + DESIGN)
    if _formula_parts(stored) != _formula_parts(fresh):
        found.append(Mismatch("model.formula", stored.model.formula, fresh.model.formula))
    found += comparer.field_mismatches("rows", stored.rows, fresh.rows, ROWS)
    found += comparer.field_mismatches("fit", stored.fit, fresh.fit, FIT)
    found += comparer.mismatches("condition_indices", stored.condition_indices, fresh.condition_indices)
    terms = same_terms(stored, fresh)
    for name in stored.coefficients | fresh.coefficients:
        was, now = stored.coefficients.get(name), fresh.coefficients.get(name)
        if was is None or now is None:
            presence = ("absent", "present") if was is None else ("present", "absent")
            found.append(Mismatch(f"coefficients.{name}", *presence))
            continue
        fields = [*COEFFICIENT, *(COEFFICIENT_OF_SAME_TERM if now.term in terms else ())]
        if stored.method_version != fresh.method_version and fresh.fit and fresh.fit.sse is None:
            fields = [each for each in fields if each not in ROW_LEFT_OUT]
        found += comparer.field_mismatches(f"coefficients.{name}", was, now, fields)
    stored_vifs, fresh_vifs = _raw_vifs(stored), _raw_vifs(fresh)
    for name in terms:
        found += comparer.mismatches(f"terms.{name}.vif", stored.terms[name].vif, fresh.terms[name].vif)
        if name in stored_vifs and name in fresh_vifs:
            found += comparer.mismatches(f"the raw VIF of {name}", stored_vifs[name], fresh_vifs[name])
    return found


def same_terms(stored: Record, fresh: Record) -> list[str]:
    """The terms that both records make of the same inputs, with as many columns."""
    names = []
    for name, now in fresh.terms.items():
        was = stored.terms.get(name)
        if was is not None and (was.kind, was.inputs, was.df) == (now.kind, now.inputs, now.df):
            names.append(name)
    return names


def _formula_parts(record: Record) -> tuple[str, list[str]]:
    """The outcome and the terms, whose order is a release's choice when it takes a fitted object apart."""
    outcome, _, terms = record.model.formula.partition("~ ")
    return outcome, sorted(terms.split(" + "))


def _raw_vifs(record: Record) -> dict[str, float | None]:
    check = record.check(VarianceInflation)
    return {each.term: each.raw for each in check.terms} if check else {}
