"""What is odd about the values: far rows, filled-in gaps, leaks of the outcome, and repeated rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.inference import f_tail
from reportgen.engine.design.atoms import call, level_test
from reportgen.engine.design.coding import atoms_of, inputs_of_atom
from reportgen.engine.design.design import Design
from reportgen.engine.design.evaluation import all_values, evaluate
from reportgen.engine.design.transforms import without_rescaling
from reportgen.engine.problem import Problem
from reportgen.engine.rows.hashes import Hashes, row_hashes, stir
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import OutcomeCoding, Variable
from reportgen.inputs.formula.expressions import COLUMN_FUNCTIONS, COMPARISONS, Expression, column
from reportgen.inputs.formula.terms import Factor

# How the model's numbers are spread: where to put a spline's knots, what is far out, what was filled in.

NORMAL_MAD = 1.4826  # The standard deviation of a normal distribution, per median absolute deviation.
MOST_REPEATED = 10_000  # Observations that the sample is expanded to, under frequency weights.
FEW_VALUES = 10  # A number with no more is a scale or a count, where a heap in the middle is natural.
HEAP_SHARE = 0.03  # A value that filled in gaps is in at least this share of the rows,
HEAP_ROWS = 5  # and at least this many,
HEAP_RATIO = 4  # is this many times as common as any other,
HEAP_DISTANCE = 0.1  # and lies within this many standard deviations of the others' mean or median.


def describe_variables(design: Design, sample: Rows, factors: Iterable[Factor]) -> list[Variable]:
    # One with center() or its like deep inside has no values of its own to go by.
    expressions = [
        each
        for each in dict.fromkeys(_numbers_in(design, factors))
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


def _numbers_in(design: Design, factors: Iterable[Factor]) -> Iterator[Expression]:
    """What is multiplied in each factor that is numbers, and any number that a comparison cuts in two."""
    for factor in factors:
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


# Finds inputs that were built from the outcome: by coding labels with it, or from a follow-up time.

FEWEST_VALUES, LEAST_REPEATS = 3, 4  # Of a coded input, and its rows for each on average.
FOLLOWS, ALL_BUT = 0.5, 0.95  # R², of the outcome's means on the input or of log time on the inputs.
TOO_CLOSE = 0.02  # The chance that a true straight line leaves the means so near it.
EVENTS_AN_INPUT = 3


def outcome_codings(
    variables: Sequence[Variable], outcome: Expression, sample: Rows, rows: Rows
) -> list[OutcomeCoding]:
    """Weights of evidence and target means take few, unevenly spaced values: the outcome's own means."""
    candidates = {}
    for variable in variables:
        is_few = FEWEST_VALUES <= variable.distinct <= sample.layout.count / LEAST_REPEATS
        if is_few and variable.expression.operation == "column":
            values = np.unique(all_values([variable.expression], sample))
            gaps = np.diff(values)
            if np.isclose(gaps, np.median(gaps), rtol=1e-3, atol=0).mean() <= 0.5:
                candidates[variable.expression] = values
    if not candidates:
        return []
    sums = rows.sweep(
        partial(_sums_by_value, candidates, outcome), "Looking for coded inputs", len(candidates)
    )
    found = (
        _coding(source.text, values, *own)
        for (source, values), own in zip(candidates.items(), sums, strict=True)
    )
    return [each for each in found if each]


def _sums_by_value(
    candidates: dict[Expression, Array], outcome: Expression, block: Block
) -> tuple[Array, ...]:
    """For each input, by its values: the observations, their weight, and the sums of y and y²."""
    count = np.ones(len(block)) if block.count is None else block.count
    mass, y = np.ones(len(block)) if block.mass is None else block.mass, evaluate(outcome, block)
    sums: list[Array] = []
    for source, values in candidates.items():
        codes = np.searchsorted(values[1:], evaluate(source, block), side="right")
        sums.append(
            np.array([np.bincount(codes, each, len(values)) for each in (count, mass, mass * y, mass * y**2)])
        )
    return tuple(sums)


def _coding(
    name: str, values: Array, counts: Array, masses: Array, sums: Array, squares: Array
) -> OutcomeCoding | None:
    """Fits a line to the outcome's means at each value, or to their logs or log odds if that fits better.

    The lack of fit is (1 − R²) times the χ² of the one-way analysis of variance.
    """
    means, mean = sums / masses, sums.sum() / masses.sum()
    between = masses @ np.square(means - mean)
    within = (squares.sum() - masses @ np.square(means)) / (counts.sum() - len(values))
    smoothed = (sums + 0.5) / (masses + 1)  # As scorecards do, since a bin may have no events.
    scales = [means, np.log(means), *(np.log(each / (1 - each)) for each in (means, smoothed))]
    r_squared = max(
        (_r_squared(values, each, masses) for each in scales if np.isfinite(each).all()), default=0
    )
    if not (r_squared > FOLLOWS and within > 0):
        return None
    lack_of_fit, df = max(1 - r_squared, 0) * between / within, len(values) - 2
    is_exact = r_squared > ALL_BUT and f_tail(lack_of_fit / df, df, np.inf) > 1 - TOO_CLOSE
    return OutcomeCoding(name, len(values), float(lack_of_fit), bool(is_exact))


def _r_squared(x: Array, y: Array, weights: Array) -> float:
    covariance = np.cov(x, y, aweights=weights)
    return float(np.nan_to_num(covariance[0, 1] ** 2 / covariance.diagonal().prod()))


def input_holding_time(
    variables: Sequence[Variable], time: Expression, event: Expression, sample: Rows
) -> str | None:
    """The input that gives away when events happened, as the total billed so far does.

    Among the events, log time is regressed on the inputs and on their logs. Sound models stay under 80%.
    """
    times, events, *inputs = all_values([time, event, *(each.expression for each in variables)], sample)
    chosen = (events > 0) & (times > 0)
    if not inputs or chosen.sum() < EVENTS_AN_INPUT * (len(inputs) + 2):
        return None
    log_time, plain = np.log(times[chosen]), np.array(inputs)[:, chosen]
    logged = np.where(plain.min(axis=1, keepdims=True) > 0, np.log(plain), plain)
    for columns in (plain, logged):
        if _unexplained(log_time, columns) < 1 - ALL_BUT:
            without_each = [
                _unexplained(log_time, np.delete(columns, k, axis=0)) for k in range(len(columns))
            ]
            return variables[int(np.argmax(without_each))].label
    return None


def _unexplained(y: Array, columns: Array) -> float:
    """1 − adjusted R², for columns × rows."""
    centred, target = (columns - columns.mean(axis=1, keepdims=True)).T, y - y.mean()
    residuals = target - centred @ np.linalg.lstsq(centred, target)[0]
    return float(residuals @ residuals / (len(y) - 1 - len(columns)) / y.var(ddof=1))


# Finds whole rows that repeat more often than chance allows, as after a join or a double export.

FIRST_INPUTS = 8
LEAST_SHARE = 0.05
TIMES_CHANCE = 3  # Inputs with few values repeat anyway, so copies must be this much commoner than that.


def find_copies(problem: Problem) -> Indices | None:
    """The numbers of the rows that repeat an earlier one in all the model's columns, in ascending order."""
    rows, request = problem.rows, problem.rows.request
    if request.freq_weights:  # Whoever counts their rows has accounted for repeats.
        return None
    outcome = request.keys_of(replace(problem.design.formula, terms=(), offset=None))
    inputs = [key for key in request.required if key not in outcome]
    # Rows that differ in a few columns are no copies, and that usually settles it.
    pieces = rows.sweep(partial(_some_columns, [*outcome, *inputs[:FIRST_INPUTS]]), "Looking for copies")
    if _share_repeated(np.concatenate(pieces)) <= LEAST_SHARE:
        return None

    pieces = rows.sweep(partial(_halves, inputs, outcome), "Looking for copies")
    of_inputs, of_outcome, numbers = np.hstack(pieces)
    seen = _share_repeated(_together(of_inputs, of_outcome))
    if seen <= LEAST_SHARE:
        return None
    # Chance is the same inputs with the outcomes shuffled. Sorting first makes that free of the rows' order.
    shuffle = np.argsort(stir(np.arange(len(numbers), dtype=np.uint64)))
    chance = _share_repeated(_together(np.sort(of_inputs), np.sort(of_outcome)[shuffle]))
    if seen <= TIMES_CHANCE * chance:
        return None
    _, first = np.unique(_together(of_inputs, of_outcome), return_index=True)
    return np.sort(np.delete(numbers, first)).astype(np.intp)


def agree_in_all(rows: Rows, keys: Sequence[str], copies: int) -> bool:
    """Whether most of that many copies repeat a row in all these columns too."""
    hashes = np.concatenate(rows.sweep(partial(_some_columns, keys), "Looking for copies"))
    return _share_repeated(hashes) * len(hashes) > copies / 2


def _together(of_inputs: Hashes, of_outcome: Hashes) -> Hashes:
    return stir(of_inputs.copy()) ^ of_outcome


def _some_columns(keys: Sequence[str], block: Block) -> list[Hashes]:
    return [row_hashes(block, keys)]


def _halves(inputs: Sequence[str], outcome: Sequence[str], block: Block) -> list[Hashes]:
    return [
        np.array([row_hashes(block, inputs), row_hashes(block, outcome), block.numbers.astype(np.uint64)])
    ]


def _share_repeated(hashes: Hashes) -> float:
    """It sorts them in place."""
    hashes.sort()
    return np.count_nonzero(hashes[1:] == hashes[:-1]) / len(hashes)
