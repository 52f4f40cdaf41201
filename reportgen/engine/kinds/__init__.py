"""The kinds of model. Each is one module or package here, and one line in `KINDS`."""

from reportgen.engine.kinds.absorbed import AbsorbedLeastSquares, AbsorbedPoisson
from reportgen.engine.kinds.base import Kind, ModelOptions
from reportgen.engine.kinds.cox import Cox
from reportgen.engine.kinds.glm import GeneralisedLinear
from reportgen.engine.kinds.least_squares import LeastSquares
from reportgen.engine.kinds.mixed import LinearMixed
from reportgen.engine.kinds.negative_binomial import NegativeBinomial
from reportgen.engine.kinds.ordinal import Ordinal
from reportgen.errors import ReportgenError
from reportgen.inputs.terms import Formula

KINDS: list[type[Kind]] = [  # The first that accepts a model fits it.
    Cox,
    AbsorbedLeastSquares,
    AbsorbedPoisson,
    LinearMixed,
    Ordinal,
    LeastSquares,
    GeneralisedLinear,
    NegativeBinomial,
]


def kind_for(formula: Formula, options: ModelOptions) -> type[Kind]:
    for kind in KINDS:
        if kind.accepts(formula, options):
            return kind
    raise unknown_family(options.family)


def known_families() -> list[str]:
    """The values of --family."""
    return list(dict.fromkeys(family for kind in KINDS for family in kind.families))


def unknown_family(family: str) -> ReportgenError:
    """The error for any other value."""
    return ReportgenError(f"--family cannot be '{family}'. Use one of: {', '.join(known_families())}.")
