"""What one scikit-learn transformer makes of the columns that it is given."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.refusals import class_in
from reportgen.adapters.table import ModelTable, is_numeric, labels, unused_name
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

    @staticmethod
    def of(name: str) -> "Feature":
        return Feature(name, (plain_factor(column(name)),))

    @property
    def inputs(self) -> tuple[str, ...]:
        return FormulaTerm(self.factors).inputs

    @property
    def untouched(self) -> bool:
        """Whether it is a column of the table, as it stands there."""
        return self == Feature.of(self.name)


Features = list[Feature]


class Tracker:
    """Adds to the table each column that only the pipeline can compute."""

    def __init__(self, table: ModelTable) -> None:
        self._table = table
        self._noted: dict[str, dict[str, None]] = {}

    def notes(self) -> tuple[str, ...]:
        return tuple(_NOTES[key].format(", ".join(names)) for key, names in self._noted.items())

    def _note(self, key: str, names: Iterable[str]) -> None:
        for name in names:
            self._noted.setdefault(key, {})[name] = None

    def follow(self, step: Any, before: Any, after: Any, features: Features) -> Features:
        kind = class_in("sklearn", step)
        supervised = hasattr(step, "__sklearn_tags__") and _needs_outcome(step)
        if hasattr(step, "get_support"):
            self._note("selected", [type(step).__name__] if kind != "VarianceThreshold" else [])
            return [features[j] for j in step.get_support(indices=True)]
        if supervised:
            raise ReportgenError(
                f"{type(step).__name__} builds inputs from the outcome, so no interval would be valid. "
                "Use a step that does not see the outcome, such as OneHotEncoder."
            )
        if kind in _SCALERS and not getattr(step, "clip", False):
            return self.scaled(features)
        if kind == "PolynomialFeatures":
            return [_product(features, powers) for powers in step.powers_]
        if kind == "OneHotEncoder":
            return list(self._one_hot(step, before, features))
        if kind in _IMPUTERS:
            return list(self._imputed(step, before, after, features))
        if kind in _EXPANDERS and after.shape[1] > before.shape[1]:
            return list(self._expanded(step, after, features))
        return list(self._computed(step, before, after, features))

    def scaled(self, features: Features) -> Features:
        self._note("scaled", (name for each in features for name in each.inputs))
        return [replace(each, name=f"scaled({each.name})") for each in features]

    def _one_hot(self, step: Any, before: Any, features: Features) -> Iterator[Feature]:
        rare_levels = getattr(step, "infrequent_categories_", [None] * len(features))
        for j, (feature, known, rare) in enumerate(zip(features, step.categories_, rare_levels, strict=True)):
            merged = set() if rare is None else set(map(_label, rare))
            seen = labels(before.iloc[:, j])
            missing = unused_name("missing", seen.levels)
            infrequent = unused_name("infrequent", seen.levels)
            shown = {each: infrequent if each in merged else each or missing for each in map(_label, known)}
            levels = sorted(dict.fromkeys(shown.values()), key=lambda level: level == infrequent)
            dropped = None if step.drop_idx_ is None else step.drop_idx_[j]
            reference = None if dropped is None else shown[_label(known[dropped])]
            name = feature.name
            if merged or (seen.codes < 0).any() or not feature.untouched:
                values = np.array([shown.get(each, each or missing) for each in (*seen.levels, "")], object)
                name = (self._table.put if feature.untouched else self._table.add)(name, values[seen.codes])
            spelt = Expression("C", (column(name),)).name() if is_numeric(self._table.columns[name]) else name
            factor = Factor(spelt, name, (column(name),), "category", reference)
            self._note("recoded", [] if reference else [name])
            yield from (Feature(f"{name}[{level}]", (factor,)) for level in levels if level != reference)

    def _imputed(self, step: Any, before: Any, after: Any, features: Features) -> Iterator[Feature]:
        given = list(_names_in(step, len(features)))
        flagged = iter(step.indicator_.features_ if step.add_indicator else ())
        for j, name in enumerate(step.get_feature_names_out()):
            values = after.iloc[:, j].infer_objects()
            if name not in given:
                yield Feature.of(self._table.add(f"missing({features[next(flagged)].name})", values))
                continue
            feature = features[given.index(name)]
            if _same(before.iloc[:, given.index(name)], values):
                yield feature
                continue
            self._note("imputed", [feature.name])
            yield Feature.of(
                (self._table.put if feature.untouched else self._table.add)(feature.name, values)
            )

    def _expanded(self, step: Any, after: Any, features: Features) -> Iterator[Feature]:
        """Splines and bins: each input's columns are one term."""
        binned = hasattr(step, "n_bins_")
        widths = step.n_bins_ if binned else [after.shape[1] // len(features)] * len(features)
        for feature, end, width in zip(features, np.cumsum(widths), widths, strict=True):
            term = f"{'bins' if binned else 'spline'}({feature.name})"
            values = after.iloc[:, end - width : end].to_numpy()
            names = [self._table.add(f"{term}[{k}]", values[:, k]) for k in range(width)]
            # Columns that add up to 1 would repeat the intercept, so the first is their reference.
            kept = [name for name, filled in zip(names, values.any(axis=0), strict=True) if filled]
            kept = kept[int(len(kept) > 1 and np.allclose(values.sum(axis=1), 1)) :]
            factor = Factor(term, term, tuple(map(column, kept)), "block", block_inputs=feature.inputs)
            yield from (Feature(name, (factor,)) for name in names)

    def _computed(self, step: Any, before: Any, after: Any, features: Features) -> Iterator[Feature]:
        """Any other step. A column that it changes is named for it, so that its units are not mistaken."""
        function = getattr(step, "func", None)
        label = getattr(function, "__name__", "<").partition("<")[0] or type(step).__name__
        bases = [each.__name__ for each in type(step).__mro__]
        each_alone = isinstance(function, np.ufunc) or "OneToOneFeatureMixin" in bases
        unused = list(range(len(features)))
        for j, (name, values) in enumerate(after.items()):
            candidates = [j] if each_alone else sorted(unused, key=lambda k: before.columns[k] != name)
            if (same := next((k for k in candidates if _same(before.iloc[:, k], values)), None)) is not None:
                unused.remove(same)
                yield features[same]
            elif each_alone:
                yield self._function_of(features[j], label, values.infer_objects())
            else:
                made = f"{label}[{j if name == f'x{j}' else name}]"
                yield Feature.of(self._table.add(made, values.infer_objects()))

    def _function_of(self, feature: Feature, function: str, values: Any) -> Feature:
        """It stays tied to its input, so that x and log(x) are judged together."""
        name = self._table.add(f"{function}({feature.name})", values)
        if function in ROW_FUNCTIONS and feature.untouched:
            return Feature(name, (plain_factor(Expression(function, (column(feature.name),), function)),))
        return Feature(name, (Factor(name, name, (column(name),), "block", block_inputs=feature.inputs),))


def _needs_outcome(step: Any) -> bool:
    try:
        return bool(step.__sklearn_tags__().target_tags.required)
    except AttributeError:  # A mixin without BaseEstimator has no tags.
        return False


def _names_in(step: Any, count: int) -> Iterable[str]:
    return getattr(step, "feature_names_in_", [f"x{j}" for j in range(count)])


def _label(value: object) -> str:
    return "" if pd.isna(value) else label_of(value)


def _same(first: Any, second: Any) -> bool:
    first, second = (each.to_numpy(dtype=None if is_numeric(each) else object) for each in (first, second))
    gaps = pd.isna(first)
    return np.array_equal(gaps, pd.isna(second)) and np.array_equal(first[~gaps], second[~gaps])


def _product(features: Features, powers: Iterable[int]) -> Feature:
    parts = [feature for feature, power in zip(features, powers, strict=True) for _ in range(power)]
    return Feature(
        ":".join(part.name for part in parts) or "1", tuple(f for part in parts for f in part.factors)
    )
