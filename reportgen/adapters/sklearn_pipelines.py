"""Follows each input through a scikit-learn pipeline, to learn which term each final column belongs to.

What is learnt here is only a proposal: a term is translated only if it then spans the pipeline's columns.
"""

import copy
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import ObjectDesign, ObjectTerm, constant_column
from reportgen.adapters.refusals import class_in
from reportgen.adapters.sklearn_steps import CONSTANT, Feature, Features, FeatureTracker
from reportgen.adapters.table import ModelTable, as_frame, is_numeric, made_distinct
from reportgen.engine.algebra.arrays import Indices
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, power
from reportgen.inputs.terms import Factor, FormulaTerm, plain_factor

_LONGEST_DETAIL = 200  # Characters of a step's own error that ours repeats.


@dataclass(frozen=True)
class PipelineTrace:
    """The columns that reach the final estimator, and what a `Handover` says of how they were made."""

    design: ObjectDesign
    notes: tuple[str, ...]
    candidates: int | None
    imputed: Mapping[str, str]


def trace(
    steps: Sequence[Any], X: pd.DataFrame, table: ModelTable, intercept: bool, width: int
) -> PipelineTrace:
    """Runs `X` through the steps, which must give the `width` columns that the estimator has slopes for.

    With an `intercept`, the design has a column of ones before those.
    """
    tracker = FeatureTracker(table)
    names = table.names[: X.shape[1]] if X.columns.has_duplicates else map(str, X.columns)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About feature names, which are matched by position here.
            output, features = _through(steps, X, [Feature.of(name) for name in names], tracker)
        final = as_frame(output)
        matrix = final.to_numpy(dtype=np.float64)
    except ReportgenError:
        raise
    except Exception as error:  # A step can be anyone's code.
        detail = " ".join(str(error).split())[:_LONGEST_DETAIL].rstrip(".")
        raise ReportgenError(
            f"The model cannot take X: {detail}. Give the X that it was fitted on."
        ) from error
    if matrix.shape != (table.length, width) or not np.isfinite(matrix).all():
        raise ReportgenError(
            f"X does not give the {width:,} columns without gaps that the model was fitted on. Give that X."
        )

    if intercept:
        matrix = np.column_stack([np.ones(len(matrix)), matrix])
        features = [CONSTANT, *features]
    elif (constant := constant_column(matrix)) is not None:
        features[constant] = CONSTANT
    _store_as_numbers(features, table)
    design = ObjectDesign(
        matrix,
        made_distinct(feature.name for feature in features),
        _terms(features, list(X.columns.map(str))),
        rescalable=True,
        single_precision=any(kind == np.float32 for kind in (*final.dtypes, *X.dtypes)),
        sparse=hasattr(output, "toarray"),
    )
    imputed = {
        name: table.add_hidden(f"imputed({name})", rows.astype(np.float64))
        for name, rows in tracker.filled_rows.items()
    }
    return PipelineTrace(design, tracker.notes(), len(tracker.candidates) or None, imputed)


def _through(
    steps: Sequence[Any], data: Any, features: Features, tracker: FeatureTracker
) -> tuple[Any, Features]:
    """What the steps make of `data`, and the feature that each of its columns is."""
    for step in steps:
        if step is None or isinstance(step, str):  # "passthrough"
            continue
        kind = class_in("sklearn", step)
        if kind == "Pipeline":
            data, features = _through([each for _, each in step.steps], data, features, tracker)
            continue
        given = _in_the_form_fitted(step, data)
        output = step.transform(copy.deepcopy(given))  # A step may work in place.
        if kind in ("ColumnTransformer", "FeatureUnion"):
            features = [each for branch in _branches(step, data, features, tracker) for each in branch]
        else:
            features = tracker.follow(step, given, output, features)
        data = output
        if len(features) != as_frame(data).shape[1]:
            raise ReportgenError(
                f"The columns cannot be followed through {type(step).__name__}. Give the final estimator "
                "alone, with the transformed inputs as X."
            )
    return data, features


def _in_the_form_fitted(step: Any, data: Any) -> Any:
    """One of scikit-learn's steps that was fitted on an array gets an array."""
    by_position = class_in("sklearn", step) not in (None, "ColumnTransformer")
    if by_position and hasattr(data, "iloc") and not hasattr(step, "feature_names_in_"):
        return data.to_numpy()
    return data


def _branches(step: Any, data: Any, features: Features, tracker: FeatureTracker) -> Iterator[Features]:
    """The features that each branch of a ColumnTransformer or a FeatureUnion gives."""
    frame = as_frame(data)
    if hasattr(step, "transformer_list"):  # Each branch of a union takes every column.
        branches = [(name, branch, slice(None)) for name, branch in step.transformer_list]
    else:
        branches = step.transformers_
    for name, branch, chosen in branches:
        positions = _positions(chosen, frame)
        if branch == "drop" or not positions.size:
            continue
        selected = frame.iloc[:, positions[0] if np.isscalar(chosen) else positions]
        _, found = _through([branch], selected, [features[j] for j in positions], tracker)
        is_weighted = name in (step.transformer_weights or {})
        yield tracker.scaled(found) if is_weighted else found


def _positions(chosen: Any, frame: pd.DataFrame) -> Indices:
    """The columns that a ColumnTransformer picks with names, positions, a mask or a slice."""
    every = np.arange(frame.shape[1])
    if isinstance(chosen, slice):
        by_name = isinstance(chosen.start or chosen.stop, str)
        return every[frame.columns.slice_indexer(chosen.start, chosen.stop) if by_name else chosen]
    keys = np.atleast_1d(np.asarray(chosen))
    return every[keys] if keys.dtype.kind in "biu" else frame.columns.get_indexer(keys)


def _store_as_numbers(features: Features, table: ModelTable) -> None:
    """scikit-learn reads any column that is not one-hot encoded as numbers, whatever its type."""
    for factor in {factor for feature in features for factor in feature.factors}:
        name = factor.bare_column
        if name and factor.kind == "plain" and not is_numeric(table.columns[name]):
            table.put(name, table.columns[name].astype(np.float64))


def _terms(features: Features, input_names: Sequence[str]) -> tuple[ObjectTerm, ...]:
    """Features with the same factors are one term. The lowest order comes first, then the order of X."""
    columns: dict[frozenset[Factor], list[int]] = {}
    terms: dict[frozenset[Factor], FormulaTerm] = {}
    for j, feature in enumerate(features):
        factors = tuple(_raised(factor, exponent) for factor, exponent in Counter(feature.factors).items())
        if factors:
            columns.setdefault(frozenset(factors), []).append(j)
            terms.setdefault(frozenset(factors), FormulaTerm(factors))
    places = {name: place for place, name in enumerate(input_names)}

    def order(key: frozenset[Factor]) -> tuple[int, int, int]:
        degree = min(len(features[j].factors) for j in columns[key])
        return len(key), degree, places.get(terms[key].inputs[0], len(places))

    return tuple(
        ObjectTerm(terms[key].name, tuple(columns[key]), terms[key].inputs, terms[key])
        for key in sorted(terms, key=order)
    )


def _raised(factor: Factor, exponent: int) -> Factor:
    if exponent == 1 or factor.kind != "plain":  # A level's indicator is its own square.
        return factor
    return plain_factor(Expression("I", (power(factor.expressions[0], exponent),), "I"))
