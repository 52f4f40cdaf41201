"""Which terms plainly break the assumption that an effect is the same all along the outcome."""

import numpy as np

from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.algebra.tolerances import SPANNED
from reportgen.engine.kinds.profiled import ProfiledKind

PLAINLY = 0.01  # A term's p-value must be below this,
FAMILY_LEVEL = 0.05  # and below this over the number of terms.
VISIBLE = 0.15  # Its effect must also change by this much, from end to end, for a standard deviation.


def _drift_tests(model: ProfiledKind) -> dict[int, tuple[float, float]]:
    """For each term, the p-value of the score test that its effect drifts, and the size of that drift.

    For a Cox model it is the test of Grambsch and Therneau (1994), against the ranks of the event times.
    """
    fit, drift = model.full, model.drift(model.full)
    if drift is None:
        return {}
    own = model.errors(fit).own
    found = {}
    for t, term in enumerate(model.design.terms):
        directions = fit.whiten_change(model.design.raw_basis(term.columns)[:, 1:])[1:]
        left, values, _ = np.linalg.svd(directions, full_matrices=False)
        left = left[:, values > SPANNED * values.max(initial=0.0)]
        root, _ = inverse_root(left.T @ drift.information[1:, 1:] @ left, SPANNED)
        effects = drift.score[1:] @ left @ root
        if effects.size:
            # Weights or clusters that widen the coefficients' errors widen those of their drift as well.
            variance = np.trace(own.covariance(np.pad(left.T, ((0, 0), (1, 0))))) / left.shape[1]
            p_value = f_tail(effects @ effects / len(effects) / variance, len(effects), np.inf)
            found[t] = float(p_value), float(np.linalg.norm(root @ effects) / np.sqrt(fit.factored.mass))
    return found


def drifting_terms(model: ProfiledKind) -> list[str] | None:
    """The labels of the terms whose drift is both significant and of some size, the plainest first.

    None if no term can be tested.
    """
    found = _drift_tests(model)
    if not found:
        return None
    level = min(PLAINLY, FAMILY_LEVEL / len(found))
    plain = [t for t, (p_value, size) in found.items() if p_value < level and size > VISIBLE]
    return [model.design.terms[t].label for t in sorted(plain, key=lambda t: found[t][0])]
