"""Is this the model that was handed over?"""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.analysis.checks.coefficient_names import Key, Names, Piece
from reportgen.analysis.study import Study
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.record.base import Status
from reportgen.record.reproduction import Reconciled, ReportedValue, Reproduction

# In standard errors: how far apart two programs' answers may be, beyond the rounding of a printed digit.
DIRECT_SLACK, ITERATIVE_SLACK = 1e-4, 1e-2
LEAST_SCALE = 1e-3  # Of the fitted values' spread. It stands in for the residual error of a perfect fit.
ROUNDING = 1e-13  # Of the fitted values' length.

_STATISTICS = re.compile(  # Rows that tables print below the coefficients.
    r"(?i)scale|n|aic|bic|(num\W*|no\W*|number of )?obs(ervations)?\.?"
    r"|(adj\w*\W*|pseudo\W*)?r\W*(2|²|sq\w*)( adj\w*\.?)?"
)
Coding = dict[Key, Array]  # Each coefficient as weights on some others.
Keyed = Sequence[tuple[Key | None, ReportedValue]]


def reproduction(study: Study) -> Reproduction | None:
    if not study.handover.reported:
        return None
    found = tuple(_reconcile(study))
    results = {each.result for each in found}
    if "differs" in results or any(each.result == "unknown" and each.reported for each in found):
        return Reproduction(found, status=Status.FAIL)
    if not results & {"agrees", "penalised"} and not study.handover.penalty:
        return Reproduction(found, status=Status.NOT_ASSESSED, reason="no_match")
    intercept = study.design.columns[0].name
    lacks_slopes = any(each.result == "absent" and each.name != intercept for each in found)
    return Reproduction(
        found, status=Status.REVIEW if lacks_slopes or study.handover.penalty else Status.PASS
    )


def _reconcile(study: Study) -> Iterator[Reconciled]:
    names, model = Names(study.model), study.model
    keyed: Keyed = [(names.key(value.name), value) for value in study.handover.reported]
    own = {key: np.eye(1, study.design.width, j)[0] for key, j in names.columns.items()}
    coding, keyed = _on_one_coding(names, own, keyed)
    errors = _allowed_error(study)
    gradients = (
        study.handover.gradient_slack * lengths(model.inputs.columns, axis=0) * np.sqrt(model.inputs.mass)
    )

    def name_of(key: Key, otherwise: str) -> str:
        unchanged = key in own and np.array_equal(coding[key], own[key])
        return study.design.columns[names.columns[key]].name if unchanged else otherwise

    def refit(key: Key) -> tuple[float | None, float]:
        quantity = coding[key][None] @ model.quantities
        estimate = float(model.full.estimates(quantity)[0])
        white = quantity[0] @ model.full.whitener
        # A small gradient still leaves a long way to go along a direction in which inputs overlap.
        slack = float(errors * lengths(white) + np.abs(model.full.whitener @ white) @ gradients)
        return estimate if np.isfinite(estimate) else None, slack

    for key, value in keyed:
        if key is None or key not in coding:
            is_base = key is not None and not value.estimate
            if value.estimate is not None and not is_base and not _STATISTICS.fullmatch(value.name):
                yield Reconciled(value.name, value.estimate, None, value.tolerance, "unknown")
        elif value.estimate is not None:
            estimate, slack = refit(key)
            tolerance = (value.tolerance or 0.0) + slack
            shown = name_of(key, value.name), value.estimate, estimate
            if estimate is None or study.handover.penalty:
                yield Reconciled(*shown, None, "unidentified" if estimate is None else "penalised")
            else:
                agrees = abs(value.estimate - estimate) <= tolerance
                yield Reconciled(*shown, value.tolerance or slack, "agrees" if agrees else "differs")
    listed = {key for key, value in keyed if value.estimate is not None}
    for key in (key for key in coding if key not in listed):
        spelt = ":".join(f"{name}[{level}]" if level else name for name, level in key)
        estimate = refit(key)[0]
        name = name_of(key, spelt or study.design.columns[0].name)
        yield Reconciled(name, None, estimate, None, "unidentified" if estimate is None else "absent")


def _allowed_error(study: Study) -> float:
    """What a solver may leave, in one whitened coordinate."""
    fit = study.model.full
    slack = max(study.handover.solver_slack, DIRECT_SLACK if study.model.family.linear else ITERATIVE_SLACK)
    predictor = fit.summary.columns @ fit.coefficients
    least = LEAST_SCALE * lengths(predictor[1:]) / np.sqrt(fit.summary.observations)
    return float(slack * np.fmax(np.sqrt(study.evidence.errors.scale), least) + ROUNDING * lengths(predictor))


def _on_one_coding(names: Names, coding: Coding, keyed: Keyed) -> tuple[Coding, Keyed]:
    """The refit's coefficients with the table's reference levels."""
    for name, levels in names.levels.items():
        stated = {key: value.estimate for key, value in keyed if key is not None}
        pieces = [Piece(name, level) for level in levels]
        ours = [piece for piece in pieces if (piece,) not in coding]
        if len(ours) != 1 or stated.get((ours[0],)) is None:
            continue
        unlisted = [piece for piece in pieces if stated.get((piece,)) is None]
        zero = [piece for piece in pieces if stated.get((piece,)) == 0]
        if unlisted or (zero and ours[0] not in zero):
            recoded = _without_level(coding, (unlisted or zero)[-1], pieces)
            # If the model lacks a margin of some product, another reference makes it another model.
            coding = recoded if len(recoded) == len(coding) else coding
        elif not zero:
            keyed = _as_contrasts(keyed, ours[0], pieces)
    return coding, keyed


def _without_level(coding: Mapping[Key, Array], reference: Piece, levels: Sequence[Piece]) -> Coding:
    """The same model, after writing this level's indicator as 1 less those of the other levels."""
    recoded: Coding = {}
    for key, weights in coding.items():
        parts = [(key, weights)]
        if reference in key:
            rest = tuple(piece for piece in key if piece != reference)
            parts = [
                (rest, weights),
                *((tuple(sorted([*rest, each])), -weights) for each in levels if each != reference),
            ]
        for part, share in parts:
            recoded[part] = recoded.get(part, 0.0) + share
    return recoded


def _as_contrasts(keyed: Keyed, reference: Piece, levels: Sequence[Piece]) -> Keyed:
    """A table with a figure for every level determines only their differences."""
    listed = {key: value for key, value in keyed if key is not None and value.estimate is not None}
    estimates = np.array([value.estimate for value in listed.values()])
    tolerances = np.array([value.tolerance or 0.0 for value in listed.values()])
    recoded = _without_level(dict(zip(listed, np.eye(len(listed)), strict=True)), reference, levels)
    contrasts = [
        (
            key,
            ReportedValue(listed[key].name, float(weights @ estimates), float(np.abs(weights) @ tolerances)),
        )
        for key, weights in recoded.items()
        if key in listed
    ]
    return [*contrasts, *(each for each in keyed if each[0] not in listed)]
