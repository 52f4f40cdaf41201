"""Makes the job for a fitted object, and refuses options that describe another model."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from reportgen.adapters.fitted import Fitted
from reportgen.adapters.translation import Translation, translate
from reportgen.errors import ReportgenError
from reportgen.inputs.formula import parse_formula
from reportgen.inputs.handover import OwnErrors
from reportgen.inputs.job import Job, check
from reportgen.inputs.request import Covariance, request_for
from reportgen.inputs.terms import Formula
from reportgen.record.options import Options
from reportgen.record.reproduction import ReportedValue

_UNSET = Options()


def assemble(fitted: Fitted, given: Options) -> Job:
    if not fitted.design.terms:
        raise ReportgenError("The model has no inputs, so there is nothing to audit. Fit it with some.")
    found = translate(fitted)
    formula = Formula(fitted.outcome, found.terms, fitted.design.intercept, fitted.offset)
    _check_formula(fitted, formula, given)
    options = _own_options(fitted, given)
    estimates, own = found.weights @ fitted.coefficients, fitted.errors
    keeps_errors = options.cov == own.cov
    errors = None
    if keeps_errors and own.matrix is not None and np.isfinite(own.matrix).all():
        errors = OwnErrors(found.names, estimates, found.weights @ own.matrix @ found.weights.T, own.df)
    notes = [*fitted.handover.notes, *(own.notes if keeps_errors else ()), *_notes(found)]
    notes += _leave_out_unfitted_rows(fitted, formula, options)
    reported = tuple(map(ReportedValue, found.names, estimates.tolist()))
    handover = replace(fitted.handover, reported=reported, errors=errors, notes=tuple(notes))
    job = Job(fitted.table, formula, options, handover)
    check(job)
    return job


def _notes(found: Translation) -> Iterator[str]:
    if found.ready_made:
        yield f"These terms are audited as the model coded them: {', '.join(found.ready_made)}."
    if found.redundant:
        yield (
            "These columns of the model add nothing to its others, as happens when a level has no rows, and "
            f"were folded into them: {', '.join(found.redundant)}."
        )


def _leave_out_unfitted_rows(fitted: Fitted, formula: Formula, options: Options) -> Iterator[str]:
    """A row that the object dropped is dropped here too, even if its columns are all filled in."""
    table = fitted.table
    stray = np.ones(table.length, dtype=bool)
    stray[table.fitted] = False
    request = request_for(formula, (), options)
    for key in request.required:
        if name := table.find(key):
            stray &= table.columns[name].notna().to_numpy()
    if stray.any():
        name = fitted.outcome.columns()[0]
        table.columns[name] = table.columns[name].astype(float).mask(stray)
        yield f"Complete rows that the model left out ({stray.sum():,}) count as lacking {name}."


def _own_options(fitted: Fitted, given: Options) -> Options:
    own = {
        "family": fitted.family,
        "link": fitted.link,
        "weights": fitted.weights,
        "freq_weights": fitted.freq_weights,
        "offset": fitted.offset.name() if fitted.offset else None,
        "cov": fitted.errors.cov,
    }
    asked = {key: getattr(given, key) for key in own} | {"cov": str(Covariance.parse(given.cov))}
    if asked["cov"] != _UNSET.cov and (fitted.errors.cov == _UNSET.cov or fitted.errors.matrix is None):
        own["cov"] = asked["cov"]
    for key, value in own.items():
        if asked[key] != getattr(_UNSET, key) and _squeezed(asked[key]) != _squeezed(value or ""):
            raise _contradiction(key, asked[key], value)
    return msgspec.structs.replace(given, **own)


def _check_formula(fitted: Fitted, formula: Formula, given: Options) -> None:
    if given.outcome and _squeezed(given.outcome) != _squeezed(fitted.outcome.name()):
        raise _contradiction("outcome", given.outcome, fitted.outcome.name())
    names = [term.name for term in formula.terms]
    if given.inputs and set(given.inputs) != set(names):
        raise _contradiction("inputs", ", ".join(given.inputs), ", ".join(names))
    if given.formula and _squeezed(given.formula) != _squeezed(fitted.formula or ""):
        asked = parse_formula(given.formula)
        if _essence(replace(asked, offset=asked.offset or formula.offset)) != _essence(formula):
            raise _contradiction("formula", given.formula, str(formula))


def _essence(formula: Formula) -> tuple[object, ...]:
    terms = {frozenset(_squeezed(factor.name) for factor in term.factors) for term in formula.terms}
    sides = (each and _squeezed(each.name()) for each in (formula.outcome, formula.offset))
    return *sides, formula.intercept, terms


def _squeezed(text: str) -> str:
    return "".join(text.replace("np.", "").replace("`", "").split())


def _contradiction(option: str, asked: str, own: str | None) -> ReportgenError:
    has = f"'{own}'" if own else "none"
    return ReportgenError(
        f"{option}='{asked}' contradicts the fitted model, which has {has}. Leave the option out, or audit "
        "the table in place of the fitted model."
    )
