"""The pass before any fit: it checks the values, measures them and hashes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.design.moments import Moments, measure
from reportgen.engine.families import Family
from reportgen.engine.rows.data_hash import Runs, hash_block
from reportgen.engine.rows.sweep import Block
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression


class Survey(NamedTuple):
    moments: Moments
    runs: Runs
    likelihood_sum: float
    proportions: int  # Rows whose outcome lies strictly between 0 and 1.


def survey_block(
    measured: Sequence[Expression], outcome: Expression | None, name: str, family: Family, block: Block
) -> Survey:
    _check_weights(block)
    moments = measure(measured, block)
    if outcome is None:
        return Survey(moments, hash_block(block), 0.0, 0)
    values = evaluate(outcome, block)
    family.check(values, block.numbers, name)
    likelihood_sum = family.likelihood_sum(values, block.weight, block.count)
    return Survey(moments, hash_block(block), likelihood_sum, int(((values > 0) & (values < 1)).sum()))


def _check_weights(block: Block) -> None:
    request = block.layout.request
    for name in request.weight_columns:
        values, counts = block[name], name == request.freq_weights
        wrong = (values < 0) | (values > 1e15 if counts else np.isinf(values)) | (counts & (values % 1 != 0))
        for at in np.flatnonzero(wrong)[:1]:
            needs = (
                "whole numbers of rows; for other weights use --weights"
                if counts
                else "finite and not negative"
            )
            raise ReportgenError(
                f"The weight '{name}' is {values[at]:g} in row {block.numbers[at]:,}. "
                f"{'Frequency weights' if counts else 'Weights'} must be {needs}."
            )
