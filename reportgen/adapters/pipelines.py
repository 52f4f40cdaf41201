"""Follows each input through a scikit-learn pipeline, to learn which term each final column belongs to.

What is learnt here is only a proposal: a term is translated only if it then spans the pipeline's columns.
"""

import copy
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from reportgen.adapters.features import Feature, Features, Tracker
from reportgen.adapters.fitted import ObjectDesign, ObjectTerm, constant_column
from reportgen.adapters.refusals import class_in
from reportgen.adapters.table import ModelTable, as_frame, is_numeric, unused_name
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression
from reportgen.inputs.terms import Factor, FormulaTerm, plain_factor


def trace(
    steps: Sequence[Any], frame: Any, table: ModelTable, intercept: bool, width: int
) -> tuple[ObjectDesign, tuple[str, ...]]:
    """The columns that reach the final estimator, after its intercept's, and notes on how they were made."""
    tracker = Tracker(table)
    names = table.names if frame.columns.has_duplicates else [str(name) for name in frame.columns]
    features = [Feature.of(name) for name in names[: frame.shape[1]]]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About feature names, which are matched by position here.
            data, features = _through(steps, frame, features, tracker)
        final = as_frame(data)
        matrix = final.to_numpy(dtype=np.float64)
    except ReportgenError:
        raise
    except Exception as error:  # A step can be anyone's code.
        detail = " ".join(str(error).split())[:200].rstrip(".")
        raise ReportgenError(
            f"The model cannot take X: {detail}. Give the X that it was fitted on."
        ) from error
    if matrix.shape != (table.length, width) or not np.isfinite(matrix).all():
        raise ReportgenError(
            f"X does not give the {width:,} columns without gaps that the model was fitted on. Give that X."
        )
    constant = None if intercept else constant_column(matrix)
    if intercept:
        matrix, features = np.column_stack([np.ones(len(matrix)), matrix]), [Feature("1", ()), *features]
    elif constant is not None:
        features[constant] = Feature("1", ())
    _as_numbers(features, table)
    unique: dict[str, None] = {}
    for feature in features:
        unique[unused_name(feature.name, unique)] = None
    single = any(kind == np.float32 for kind in (*final.dtypes, *frame.dtypes))
    terms = tuple(_terms(features, list(frame.columns.map(str))))
    return ObjectDesign(matrix, tuple(unique), terms, True, single, hasattr(data, "toarray")), tracker.notes()


def _through(steps: Sequence[Any], data: Any, features: Features, tracker: Tracker) -> tuple[Any, Features]:
    for step in steps:
        if step is None or isinstance(step, str):  # "passthrough"
            continue
        kind = class_in("sklearn", step)
        if kind == "Pipeline":
            data, features = _through([each for _, each in step.steps], data, features, tracker)
            continue
        output = step.transform(_input_for(step, data))
        if kind in ("ColumnTransformer", "FeatureUnion"):
            features = [each for part in _branches(step, data, features, tracker) for each in part]
        else:
            features = tracker.follow(step, as_frame(data), as_frame(output), features)
        data = output
        if len(features) != as_frame(data).shape[1]:
            raise ReportgenError(
                f"The columns cannot be followed through {type(step).__name__}. Give the final estimator "
                "alone, with the transformed inputs as X."
            )
    return data, features


def _input_for(step: Any, data: Any) -> Any:
    """A copy, because a step may work in place. One that was fitted on an array gets an array."""
    by_position = class_in("sklearn", step) not in (None, "ColumnTransformer")
    if by_position and hasattr(data, "iloc") and not hasattr(step, "feature_names_in_"):
        return data.to_numpy(copy=True)
    return copy.deepcopy(data)


def _branches(step: Any, data: Any, features: Features, tracker: Tracker) -> Iterator[Features]:
    frame = as_frame(data)
    whole = [(name, each, slice(None)) for name, each in getattr(step, "transformer_list", ())]
    for name, branch, chosen in whole or step.transformers_:
        positions = _positions(chosen, frame)
        if branch == "drop" or not positions.size:
            continue
        selected = frame.iloc[:, positions[0] if np.isscalar(chosen) else positions]
        found = _through([branch], selected, [features[j] for j in positions], tracker)[1]
        weighted = name in (step.transformer_weights or {})
        yield tracker.scaled(found) if weighted else found


def _positions(chosen: Any, frame: Any) -> Any:
    every = np.arange(frame.shape[1])
    if isinstance(chosen, slice):
        by_name = isinstance(chosen.start or chosen.stop, str)
        return every[frame.columns.slice_indexer(chosen.start, chosen.stop) if by_name else chosen]
    keys = np.atleast_1d(np.asarray(chosen))
    return every[keys] if keys.dtype.kind in "biu" else frame.columns.get_indexer(keys)


def _as_numbers(features: Features, table: ModelTable) -> None:
    """scikit-learn reads any column that is not one-hot encoded as numbers, whatever its type."""
    for factor in {factor for feature in features for factor in feature.factors}:
        name = factor.bare_column
        if name and factor.kind == "plain" and not is_numeric(table.columns[name]):
            table.put(name, table.columns[name].astype(np.float64))


def _terms(features: Features, written: Sequence[str]) -> Iterator[ObjectTerm]:
    """Lowest order first, and within an order as the columns stand in X."""
    members: dict[frozenset[Factor], list[int]] = {}
    terms: dict[frozenset[Factor], FormulaTerm] = {}
    for j, feature in enumerate(features):
        if factors := tuple(_raised(*pair) for pair in Counter(feature.factors).items()):
            members.setdefault(frozenset(factors), []).append(j)
            terms.setdefault(frozenset(factors), FormulaTerm(factors))
    places = {name: place for place, name in enumerate(written)}

    def order(key: frozenset[Factor]) -> tuple[int, int, int]:
        degree = min(len(features[j].factors) for j in members[key])
        return len(key), degree, places.get(terms[key].inputs[0], len(places))

    for key in sorted(terms, key=order):
        yield ObjectTerm(terms[key].name, tuple(members[key]), terms[key].inputs, terms[key])


def _raised(factor: Factor, power: int) -> Factor:
    if power == 1 or factor.kind != "plain":  # A level's indicator is its own square.
        return factor
    raised = Expression("**", (factor.expressions[0], Expression("number", text=str(power))))
    return plain_factor(Expression("I", (raised,), "I"))
