"""Makes the job for a fitted object, and refuses options that describe another model."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd

from reportgen.adapters.fitted import Fitted
from reportgen.adapters.table import ModelTable, is_numeric, numbers
from reportgen.adapters.translation import Translation, translate
from reportgen.engine.algebra.arrays import Array
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression
from reportgen.inputs.formula import parse_formula
from reportgen.inputs.handover import OwnErrors
from reportgen.inputs.job import Job, check
from reportgen.inputs.request import Covariance, request_for
from reportgen.inputs.terms import SPECIAL_PARTS, Formula
from reportgen.record.options import Options
from reportgen.record.reproduction import ReportedValue

_DEFAULTS = Options()
# The rank correlation above which a column rises with its input. Even an adstock that keeps 95% of each
# period has about 0.3.
_RISING = 0.2


def assemble(fitted: Fitted, given: Options) -> Job:
    """The job for this object. `given` are the user's options, to which the object's own are added."""
    if not fitted.design.terms:
        raise ReportgenError("The model has no inputs, so there is nothing to audit. Fit it with some.")
    translation = translate(fitted, given.show_levels)
    if fitted.intercept_absorbed:
        translation = replace(translation, names=translation.names[1:], weights=translation.weights[1:])
    formula = replace(
        fitted.special_parts,
        outcome=fitted.outcome,
        terms=translation.terms,
        intercept=fitted.design.intercept,
        offset=fitted.offset,
    )
    _check_same_model(fitted, formula, given)
    options = _with_own_options(fitted, given)
    estimates = translation.weights @ fitted.coefficients

    notes, errors = list(fitted.handover.notes), None
    if options.cov == fitted.covariance.cov:
        notes += fitted.covariance.notes
        errors = _own_errors(fitted, translation, estimates)
    notes += _translation_notes(translation)
    if left_out := _mask_unfitted_rows(fitted, formula, options):
        outcome = fitted.outcome.columns()[0]
        notes.append(f"Complete rows that the model left out ({left_out:,}) count as lacking {outcome}.")

    handover = replace(
        fitted.handover,
        reported=tuple(map(ReportedValue, translation.names, estimates.tolist())),
        errors=errors,
        notes=tuple(notes),
        aliases=_aliases(fitted, translation),
    )
    job = Job(fitted.table, formula, options, handover)
    check(job)
    return job


def _own_errors(fitted: Fitted, translation: Translation, estimates: Array) -> OwnErrors | None:
    """The covariance of W·b is W·V·Wᵀ, where V is that of the object's coefficients b."""
    own, weights = fitted.covariance, translation.weights
    if own.matrix is None or not np.isfinite(own.matrix).all():
        return None
    return OwnErrors(translation.names, estimates, weights @ own.matrix @ weights.T, own.df)


def _translation_notes(translation: Translation) -> Iterator[str]:
    if translation.ready_made:
        yield f"These terms are audited as the model coded them: {', '.join(translation.ready_made)}."
    if translation.redundant:
        yield (
            "These columns of the model add nothing to its others, as happens when a level has no rows, and "
            f"were folded into them: {', '.join(translation.redundant)}."
        )


def _aliases(fitted: Fitted, translation: Translation) -> dict[str, str]:
    """An input that the model has only as one changed column, such as Adstock(tv), may stand for it."""
    if fitted.formula:  # Its author named the terms, and so knows what to call them.
        return {}
    terms_with = Counter(name for term in translation.terms for name in term.inputs)
    aliases = {}
    for ours, theirs in zip(translation.terms, fitted.design.terms, strict=True):
        name = ours.inputs[0]
        is_only_column = len(ours.inputs) == 1 and terms_with[name] == 1 and ours.name in translation.names
        if is_only_column and ours.name != name:
            values = fitted.design.matrix[:, theirs.columns[0]]
            if _rises_with(fitted.table, name, values):
                aliases[name] = ours.name
    return aliases


def _rises_with(table: ModelTable, name: str, values: Array) -> bool:
    """Whether the sign of the column's coefficient is that of the input's effect. For 1 / x it is not."""
    if name not in table.columns or not is_numeric(table.columns[name]):
        return False
    ranks = pd.DataFrame({"input": numbers(table.on_fitted_rows(name)), "column": values}).rank()
    return bool(ranks.corr().iloc[0, 1] > _RISING)


def _mask_unfitted_rows(fitted: Fitted, formula: Formula, options: Options) -> int:
    """Blanks the outcome of complete rows that the object dropped, so that the audit drops them too.

    Gives their number. They arise where a function, such as a logarithm, made a value missing.
    """
    table = fitted.table
    stray = np.ones(table.length, dtype=bool)
    stray[table.fitted] = False
    for key in request_for(formula, (), options).required:
        if name := table.find(key):
            stray &= table.columns[name].notna().to_numpy()
    if stray.any():
        outcome = fitted.outcome.columns()[0]
        table.columns[outcome] = table.columns[outcome].astype(float).mask(stray)
    return int(stray.sum())


def _with_own_options(fitted: Fitted, given: Options) -> Options:
    own = {
        "family": fitted.family,
        "link": fitted.link,
        "weights": fitted.weights,
        "freq_weights": fitted.freq_weights,
        "offset": fitted.offset.name() if fitted.offset else None,
        "cov": fitted.covariance.cov,
        **fitted.other_options,
    }
    asked = {option: getattr(given, option) for option in own} | {"cov": str(Covariance.parse(given.cov))}
    cov_is_open = fitted.covariance.cov == _DEFAULTS.cov or fitted.covariance.matrix is None
    if cov_is_open and asked["cov"] != _DEFAULTS.cov:
        own["cov"] = asked["cov"]
    for option, value in own.items():
        was_given = asked[option] != getattr(_DEFAULTS, option)
        if was_given and _comparable(asked[option]) != _comparable(value):
            raise _contradiction(option, asked[option], value)
    return msgspec.structs.replace(given, **own)


def _check_same_model(fitted: Fitted, formula: Formula, given: Options) -> None:
    if given.outcome and _comparable(given.outcome) != _comparable(fitted.outcome):
        raise _contradiction("outcome", given.outcome, fitted.outcome.name())
    names = [term.name for term in formula.terms]
    if given.inputs and set(given.inputs) != set(names):
        raise _contradiction("inputs", ", ".join(given.inputs), ", ".join(names))
    is_own_text = _comparable(given.formula) == _comparable(fitted.formula)
    if given.formula and not is_own_text and not _describes(parse_formula(given.formula), formula):
        raise _contradiction("formula", given.formula, str(formula))


def _describes(asked: Formula, own: Formula) -> bool:
    """Whether they are one model, in whatever order. The offset need not be repeated."""

    def terms(formula: Formula) -> set[frozenset[str]]:
        return {frozenset(_comparable(factor.name) for factor in term.factors) for term in formula.terms}

    return (
        _comparable(asked.outcome) == _comparable(own.outcome)
        and _comparable(asked.offset or own.offset) == _comparable(own.offset)
        and asked.intercept == own.intercept
        and terms(asked) == terms(own)
        and all(getattr(asked, part) == getattr(own, part) for part in SPECIAL_PARTS)
    )


def _comparable(value: object) -> str:
    """Its text, without what differs between two spellings of the same thing."""
    text = value.name() if isinstance(value, Expression) else str(value or "")
    return "".join(text.replace("np.", "").replace("`", "").split())


def _contradiction(option: str, asked: str, own: str | None) -> ReportgenError:
    has = f"'{own}'" if own else "none"
    return ReportgenError(
        f"{option}='{asked}' contradicts the fitted model, which has {has}. Leave the option out, or audit "
        "the table in place of the fitted model."
    )
