"""How the model's numbers are spread: where to put a spline's knots, what is far out, what was filled in."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.atoms import call, level_test
from reportgen.engine.design.coding import atoms_of, inputs_of_atom
from reportgen.engine.design.design import Design
from reportgen.engine.design.moments import all_values
from reportgen.engine.design.transforms import without_rescaling
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.structure import Variable
from reportgen.inputs.expressions import COLUMN_FUNCTIONS, COMPARISONS, Expression, column

NORMAL_MAD = 1.4826  # The standard deviation of a normal distribution, per median absolute deviation.
MOST_REPEATED = 10_000  # Observations that the sample is expanded to, under frequency weights.
FEW_VALUES = 10  # A number with no more is a scale or a count, where a heap in the middle is natural.
HEAP_SHARE = 0.03  # A value that filled in gaps is in at least this share of the rows,
HEAP_ROWS = 5  # and at least this many,
HEAP_RATIO = 4  # is this many times as common as any other,
HEAP_DISTANCE = 0.1  # and lies within this many standard deviations of the others' mean or median.


def describe_variables(design: Design, sample: Rows) -> list[Variable]:
    # One with center() or its like deep inside has no values of its own to go by.
    expressions = [
        each
        for each in dict.fromkeys(_numbers_in(design))
        if not any(node.operation in COLUMN_FUNCTIONS for node in each.walk())
    ]
    if not expressions:
        return []
    values = np.sort(_observed(expressions, sample))
    medians = np.median(values, axis=1)
    deviations = NORMAL_MAD * np.median(np.abs(values - medians[:, None]), axis=1)
    quantiles = values[:, np.rint(np.linspace(0, values.shape[1] - 1, 101)).astype(np.intp)]
    distinct = 1 + np.count_nonzero(np.diff(values), axis=1)
    means, sds = values.mean(axis=1), values.std(axis=1)
    return [
        Variable(
            expression=expression,
            inputs=design.inputs_behind(inputs_of_atom(expression)),
            label=expression.label(),
            code=expression.code(),
            distinct=int(distinct[k]),
            median=medians[k],
            robust_sd=deviations[k],
            mean=means[k],
            sd=sds[k],
            positive=expression in design.extents and design.extents[expression].low > 0,
            quantiles=quantiles[k],
        )
        for k, expression in enumerate(expressions)
        if distinct[k] > 1 and np.isfinite(sds[k])
    ]


def _observed(expressions: Sequence[Expression], sample: Rows) -> Array:
    """Expressions × observations. Under frequency weights, rows repeat in proportion to their counts."""
    values = all_values(expressions, sample)
    if sample.request.freq_weights is None:
        return values
    ends = np.cumsum(all_values([column(sample.request.freq_weights)], sample)[0])
    count = int(min(ends[-1], max(len(ends), MOST_REPEATED)))
    return values[:, np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)]


def _numbers_in(design: Design) -> Iterator[Expression]:
    """What is multiplied in each factor that is numbers, and any number that a comparison cuts in two."""
    for factor in design.formula.factors:
        if factor in design.category_factors or factor.kind == "block":
            continue
        for atom in atoms_of(without_rescaling(factor.expressions[0])):
            if atom.operation not in COMPARISONS:
                # A stored square or product is shaped through the columns that it was made from.
                if atom.operation != "column" or atom.text not in design.stored:
                    yield atom
            elif not level_test(atom):
                yield from (operand for operand in atom.operands if operand.columns())


def imputed_values(
    variables: Sequence[Variable], sample: Rows, flags: Mapping[str, str]
) -> dict[str, Expression]:
    """A pipeline says where it filled in gaps. In a file they show as a heap at the mean or the median."""
    imputed = {name: column(key) for name, key in flags.items()}
    stored = [
        each for each in variables if each.expression.operation == "column" and each.label not in imputed
    ]
    heaped = [each for each in stored if each.distinct <= (1 - HEAP_SHARE) * sample.layout.count + 1]
    if heaped:
        for variable, values in zip(
            heaped, all_values([each.expression for each in heaped], sample), strict=True
        ):
            if (filler := _filler(values)) is not None:
                imputed[variable.label] = call("==", variable.expression, filler)
    return imputed


def _filler(values: Array) -> float | None:
    distinct, counts = np.unique(values, return_counts=True)
    heap = counts.argmax()
    others = values[values != distinct[heap]]
    stands_out = counts[heap] >= max(
        HEAP_SHARE * len(values), HEAP_ROWS, HEAP_RATIO * np.delete(counts, heap).max()
    )
    distance = min(abs(distinct[heap] - others.mean()), abs(distinct[heap] - np.median(others)))
    inside = others.min() < distinct[heap] < others.max() and len(distinct) > FEW_VALUES
    # Changes and balances often heap at a true zero.
    if stands_out and inside and distinct[heap] != 0 and distance < HEAP_DISTANCE * others.std():
        return float(distinct[heap])
    return None
