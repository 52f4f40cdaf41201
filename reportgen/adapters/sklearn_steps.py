"""What one scikit-learn transformer makes of the columns that it is given."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.refusals import class_in
from reportgen.adapters.sklearn_sources import name_of, origins_of
from reportgen.adapters.table import ModelTable, as_frame, is_numeric, labels, same_values, unused_name
from reportgen.engine.algebra.arrays import Mask
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import ROW_FUNCTIONS, Expression, column
from reportgen.inputs.tables.cells import label_of
from reportgen.inputs.terms import Factor, FormulaTerm, plain_factor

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
