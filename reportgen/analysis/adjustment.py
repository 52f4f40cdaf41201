"""How much of the gap between a coefficient alone and in the fit is due to each other term."""

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.design import Design


def added_by_others(design: Design, fit: Fit) -> Array:
    """Raw columns × terms: what each other term adds to the column's coefficient when it is left out.

    By the omitted-variable formula that is (X₁ᵀX₁)⁻¹X₁ᵀX₂·b₂, for the centred columns X₁ of the column's own
    term and X₂ of the other (Greene, 2018, section 4.3.2). It is exact for least squares, and for other
    kinds near enough to rank the terms.
    """
    if len(design.terms) < 2:
        return np.zeros((design.width, len(design.terms)))
    unit, sizes = fit.factored.unit_columns(design.to_working, centred=True)
    inverses = unit.T.copy()  # A single column of length 1 is its own pseudo-inverse.
    for term in design.terms:
        if len(term.columns) > 1:
            inverses[list(term.columns)] = np.linalg.pinv(unit[:, term.columns])
    regressions = inverses @ fit.factored.columns[1:] / sizes[:, None]
    added = np.add.reduceat(regressions * fit.coefficients, design.term_starts, axis=1)
    added[list(design.term_of), list(design.term_of.values())] = 0.0
    return added
