"""Follows each input through a scikit-learn pipeline, to learn which term each final column belongs to.

What is learnt here is only a proposal: a term is translated only if it then spans the pipeline's columns.
"""

import copy
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import ObjectDesign, ObjectTerm, constant_column
from reportgen.adapters.refusals import class_in
from reportgen.adapters.table import (
    ModelTable,
    as_frame,
    is_numeric,
    labels,
    made_distinct,
    same_values,
    unused_name,
)
from reportgen.engine.algebra.arrays import Indices, Mask
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import ROW_FUNCTIONS, Expression, column, power
from reportgen.inputs.formula.terms import Factor, FormulaTerm, plain_factor
from reportgen.inputs.tables.cells import label_of

# Finds out which input each output is made from, for a pipeline step of which nothing else is known.


@dataclass(frozen=True)
class OutputOrigin:
    """Where one column of a step's output comes from."""

    name: str | None  # What the step calls it, if anything.
    source: int | None  # The position of the one input that it is made from, if there is just one.
    is_copy: bool = False  # It is that input, unchanged.


def name_of(step: Any) -> str:
    """The step's class or, for a FunctionTransformer, its function unless that is a lambda."""
    function = getattr(getattr(step, "func", None), "__name__", "")
    return function if function.isidentifier() else type(step).__name__


def origins_of(step: Any, given: Any, output: pd.DataFrame) -> list[OutputOrigin]:
    """The origin of each column of `output`, which the step made from `given`."""
    before = as_frame(given)
    names = _output_names(output)
    if _works_column_by_column(step):
        return [
            OutputOrigin(name, j, same_values(before.iloc[:, j], output.iloc[:, j]))
            for j, name in enumerate(names)
        ]
    copies = _copies(before, output, names)
    sources: list[int | None] = [None] * len(names)
    if len(copies) < len(names) and _is_users_code(step):
        sources = _single_sources(step, given, output)
    positions = {str(name): position for position, name in enumerate(before.columns)}
    origins = []
    for j, (name, source) in enumerate(zip(names, sources, strict=True)):
        if j in copies:
            origins.append(OutputOrigin(name, copies[j], is_copy=True))
        elif source is None and name is not None:
            # A step that carries tv forward within each region uses two inputs, but still calls it tv.
            origins.append(OutputOrigin(name, positions.get(name)))
        else:
            origins.append(OutputOrigin(name, source))
    return origins


def _is_users_code(step: Any) -> bool:
    return class_in("sklearn", step) in (None, "FunctionTransformer")


def _works_column_by_column(step: Any) -> bool:
    is_one_to_one = any(base.__name__ == "OneToOneFeatureMixin" for base in type(step).__mro__)
    return is_one_to_one or isinstance(getattr(step, "func", None), np.ufunc)


def _output_names(output: pd.DataFrame) -> list[str | None]:
    return [None if name == f"x{j}" else str(name) for j, name in enumerate(output.columns)]


def _copies(before: pd.DataFrame, output: pd.DataFrame, names: list[str | None]) -> dict[int, int]:
    """For each output that equals an input, that input. Of equal inputs, the one with its name is taken."""
    copies: dict[int, int] = {}
    unused = list(range(before.shape[1]))
    for j, name in enumerate(names):
        for position in sorted(unused, key=lambda k: before.columns[k] != name):
            if same_values(before.iloc[:, position], output.iloc[:, j]):
                copies[j] = position
                unused.remove(position)
                break
    return copies


def _single_sources(step: Any, given: Any, output: pd.DataFrame) -> list[int | None]:
    """For each column of `output`, the one column of `given` that it depends on. None if several or none.

    Shuffling each input in turn would take p runs of the step, and this takes 2·log₂(p). For each binary
    digit of the inputs' positions, it shuffles those with a 0 there, and then those with a 1. An output of
    one input changes in just one of each pair of runs, and those runs spell that input's position.
    """
    count = as_frame(given).shape[1]
    positions = np.arange(count)
    sources = np.zeros(output.shape[1], dtype=int)
    is_single = np.ones(output.shape[1], dtype=bool)
    for digit in range((count - 1).bit_length()):
        has_one = (positions >> digit) % 2 == 1
        try:
            by_zeros = _changed(step, _shuffled(given, positions[~has_one]), output)
            by_ones = _changed(step, _shuffled(given, positions[has_one]), output)
        except Exception:  # A step can be anyone's code, and may insist on sorted dates, say.
            return [None] * output.shape[1]
        is_single &= by_zeros != by_ones
        sources[by_ones] += 2**digit
        if not is_single.any():
            break
    is_single &= sources < count
    return [int(source) if single else None for source, single in zip(sources, is_single, strict=True)]


def _changed(step: Any, shuffled: Any, output: pd.DataFrame) -> Mask:
    """Which outputs differ. The step is copied, because it may keep state from one call to the next."""
    again = as_frame(copy.deepcopy(step).transform(shuffled))
    return np.array([not same_values(again.iloc[:, j], output.iloc[:, j]) for j in range(output.shape[1])])


def _shuffled(given: Any, columns: Indices) -> Any:
    """A frame or an array like `given`, with the rows of these columns in another order."""
    frame = as_frame(given).copy()
    order = np.random.default_rng(0).permutation(len(frame))
    for j in columns:
        frame.isetitem(j, frame.iloc[:, j].array.take(order))
    return frame if hasattr(given, "columns") else frame.to_numpy(copy=True)


# What one scikit-learn transformer makes of the columns that it is given.

_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
_IMPUTERS = ("SimpleImputer", "KNNImputer", "IterativeImputer")
_EXPANDERS = ("SplineTransformer", "KBinsDiscretizer")
_NOTES = {
    "scaled": (
        "The pipeline scales {}. Coefficients and claims are in the units before scaling, unless a "
        "column is named scaled(...)."
    ),
    "imputed": "The pipeline filled in gaps in {}. The audit takes the filled-in values as observed.",
    "recoded": (
        "The pipeline keeps a column for every level of {}. Its coefficients are shown as differences "
        "from the first level, which is the same model."
    ),
    "selected": "{} chose inputs by looking at the outcome. No interval allows for that choice.",
}


@dataclass(frozen=True)
class Feature:
    """A column inside a pipeline. Up to scaling, it is one column of the product of `factors`."""

    name: str
    factors: tuple[Factor, ...]
    was_selected: bool = field(default=False, compare=False)

    @staticmethod
    def of(name: str) -> "Feature":
        """The feature that is this column of the table."""
        return Feature(name, (plain_factor(column(name)),))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs that it is made from."""
        return FormulaTerm(self.factors).inputs

    @property
    def untouched(self) -> bool:
        """Whether it is a column of the table, as it stands there."""
        return self == Feature.of(self.name)


Features = list[Feature]
CONSTANT = Feature("1", ())


class FeatureTracker:
    """Follows features through steps, and adds to the table each column that only a step can compute."""

    def __init__(self, table: ModelTable) -> None:
        self._table = table
        self._noted: dict[str, dict[str, None]] = {}  # For each note, the names that it lists.
        self.candidates: set[str] = set()  # The features that a selector chose from.
        self.filled_rows: dict[str, Mask] = {}  # For each input, the rows in which a gap was filled in.

    def notes(self) -> tuple[str, ...]:
        """Sentences for the appendix on what the steps did."""
        return tuple(_NOTES[topic].format(", ".join(names)) for topic, names in self._noted.items())

    def _note(self, topic: str, names: Iterable[str]) -> None:
        for name in names:
            self._noted.setdefault(topic, {})[name] = None

    def follow(self, step: Any, given: Any, output: Any, features: Features) -> Features:
        """The features of `output`, which the step made from `given`, whose columns are `features`."""
        kind = class_in("sklearn", step)
        if hasattr(step, "get_support"):
            return self._selected(step, features)
        if _needs_outcome(step):
            raise ReportgenError(
                f"{type(step).__name__} builds inputs from the outcome, so no interval would be valid. "
                "Use a step that does not see the outcome, such as OneHotEncoder."
            )
        if kind in _SCALERS and not getattr(step, "clip", False):
            return self.scaled(features)
        if kind == "PolynomialFeatures":
            return [_product(features, powers) for powers in step.powers_]
        before, after = as_frame(given), as_frame(output)
        if kind == "OneHotEncoder":
            return [each for j, one in enumerate(features) for each in self._dummies(step, j, one, before)]
        if kind in _IMPUTERS:
            return list(self._imputed(step, before, after, features))
        if kind in _EXPANDERS and after.shape[1] > before.shape[1]:
            return list(self._expanded(step, after, features))
        return list(self._computed(step, given, after, features))

    def scaled(self, features: Features) -> Features:
        """The same features in other units."""
        self._note("scaled", (name for each in features for name in each.inputs))
        return [replace(each, name=f"scaled({each.name})") for each in features]

    def _selected(self, step: Any, features: Features) -> Features:
        kept = [features[j] for j in step.get_support(indices=True)]
        if class_in("sklearn", step) == "VarianceThreshold":  # It never sees the outcome.
            return kept
        self._note("selected", [type(step).__name__])
        self.candidates.update(each.name for each in features if not each.was_selected)
        return [replace(each, was_selected=True) for each in kept]

    def _dummies(self, encoder: Any, j: int, feature: Feature, before: pd.DataFrame) -> Features:
        """The columns that a OneHotEncoder makes of its j-th input. A gap is a level, as rare ones are."""
        seen = labels(before.iloc[:, j])
        known = [_label(each) for each in encoder.categories_[j]]
        rare = _rare_levels(encoder, j)
        missing, infrequent = unused_name("missing", seen.levels), unused_name("infrequent", seen.levels)

        def level_of(label: str) -> str:
            return infrequent if label in rare else label or missing

        dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[j]
        reference = None if dropped is None else level_of(known[dropped])
        name = feature.name
        if rare or (seen.codes < 0).any() or not feature.untouched:
            # A gap's code is -1, which picks the last.
            values = np.array([level_of(label) for label in (*seen.levels, "")], object)[seen.codes]
            name = self._table.put(name, values) if feature.untouched else self._table.add(name, values)
        if reference is None:
            self._note("recoded", [name])
        term = f"C({column(name).code()})" if is_numeric(self._table.columns[name]) else name
        factor = Factor(term, name, (column(name),), "category", reference)
        levels = sorted(dict.fromkeys(map(level_of, known)), key=lambda level: level == infrequent)
        return [Feature(f"{name}[{level}]", (factor,)) for level in levels if level != reference]

    def _imputed(
        self, imputer: Any, before: pd.DataFrame, after: pd.DataFrame, features: Features
    ) -> Iterator[Feature]:
        """An imputer drops the columns that were empty, and may add flags for gaps after the rest."""
        names_in = getattr(imputer, "feature_names_in_", [f"x{j}" for j in range(len(features))])
        positions = {name: position for position, name in enumerate(names_in)}
        flagged = iter(imputer.indicator_.features_ if imputer.add_indicator else ())
        for j, name in enumerate(imputer.get_feature_names_out()):
            values = after.iloc[:, j].infer_objects()
            if name not in positions:
                yield Feature.of(self._table.add(f"missing({features[next(flagged)].name})", values))
                continue
            feature, original = features[positions[name]], before.iloc[:, positions[name]]
            if same_values(original, values):
                yield feature
            else:
                yield self._filled_in(feature, _gaps(original, imputer.missing_values), values)

    def _filled_in(self, feature: Feature, gaps: Mask, values: pd.Series) -> Feature:
        self._note("imputed", [feature.name])
        for name in feature.inputs:
            self.filled_rows[name] = self.filled_rows.get(name, False) | gaps
        if feature.untouched:
            self._table.put(feature.name, values)
            return feature
        return self._made_from(feature, feature.name, values)

    def _expanded(self, step: Any, after: pd.DataFrame, features: Features) -> Iterator[Feature]:
        """Splines and bins: each input's columns are one term."""
        binned = hasattr(step, "n_bins_")
        widths = step.n_bins_ if binned else [after.shape[1] // len(features)] * len(features)
        for feature, end, width in zip(features, np.cumsum(widths), widths, strict=True):
            term = f"{'bins' if binned else 'spline'}({feature.name})"
            values = after.iloc[:, end - width : end].to_numpy()
            names = [self._table.add(f"{term}[{k}]", values[:, k]) for k in range(width)]
            kept = [name for name, filled in zip(names, values.any(axis=0), strict=True) if filled]
            if len(kept) > 1 and np.allclose(values.sum(axis=1), 1):
                del kept[0]  # Together they would repeat the intercept, so the first is their reference.
            factor = Factor(term, term, tuple(map(column, kept)), "block", block_inputs=feature.inputs)
            yield from (Feature(name, (factor,)) for name in names)

    def _computed(self, step: Any, given: Any, after: pd.DataFrame, features: Features) -> Iterator[Feature]:
        """Any other step. A column that it changes is named for it, so that its units are not mistaken."""
        before, function = as_frame(given), name_of(step)
        origins = origins_of(step, given, after)
        outputs_of = Counter(origin.source for origin in origins)
        changes_of = Counter(origin.source for origin in origins if not origin.is_copy)
        for j, origin in enumerate(origins):
            values, source = after.iloc[:, j].infer_objects(), origin.source
            numbered = f"{function}[{origin.name or j}]"
            if source is None:
                yield Feature.of(self._table.add(numbered, values))
            elif origin.is_copy:
                yield features[source]
            elif changes_of[source] > 1:
                yield self._made_from(features[source], numbered, values)
            elif outputs_of[source] == 1 and _only_fills_gaps(before.iloc[:, source], values):
                yield self._filled_in(features[source], before.iloc[:, source].isna().to_numpy(), values)
            else:
                yield self._function_of(features[source], function, values)

    def _function_of(self, feature: Feature, function: str, values: pd.Series) -> Feature:
        changed = self._made_from(feature, f"{function}({feature.name})", values)
        if function in ROW_FUNCTIONS and feature.untouched:  # The engine can then compute it for new rows.
            expression = Expression(function, (column(feature.name),), function)
            return Feature(changed.name, (plain_factor(expression),))
        return changed

    def _made_from(self, feature: Feature, name: str, values: pd.Series) -> Feature:
        """A new column that stays tied to its input, so that x and log(x) are judged together."""
        name = self._table.add(name, values)
        return Feature(name, (Factor(name, name, (column(name),), "block", block_inputs=feature.inputs),))


def _needs_outcome(step: Any) -> bool:
    try:
        return bool(step.__sklearn_tags__().target_tags.required)
    except AttributeError:  # A step that is no BaseEstimator has no tags.
        return False


def _product(features: Features, powers: Iterable[int]) -> Feature:
    parts = [feature for feature, power in zip(features, powers, strict=True) for _ in range(power)]
    if not parts:
        return CONSTANT
    factors = tuple(factor for part in parts for factor in part.factors)
    return Feature(":".join(part.name for part in parts), factors)


def _label(value: object) -> str:
    return "" if pd.isna(value) else label_of(value)


def _rare_levels(encoder: Any, j: int) -> set[str]:
    by_input = getattr(encoder, "infrequent_categories_", None)
    if by_input is None or by_input[j] is None:
        return set()
    return set(map(_label, by_input[j]))


def _gaps(values: pd.Series, marker: object) -> Mask:
    """The rows that an imputer takes as missing. Its `marker` for them may be a code, such as -1."""
    return (values.isna() if pd.isna(marker) else values.isin([marker])).to_numpy()


def _only_fills_gaps(original: pd.Series, changed: pd.Series) -> bool:
    present = original.notna().to_numpy()
    return same_values(original[present], changed[present])


# Follows each input through a scikit-learn pipeline, to learn which term each final column belongs to.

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
