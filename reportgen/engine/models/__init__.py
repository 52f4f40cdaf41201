"""The kinds of model. Each is one module or package here, and one line in `MODELS`."""

from reportgen.engine.models.absorbed import AbsorbedLeastSquares, AbsorbedPoisson
from reportgen.engine.models.base import Model, ModelOptions
from reportgen.engine.models.cox import Cox
from reportgen.engine.models.gee import EstimatingEquations
from reportgen.engine.models.glm import GeneralisedLinear
from reportgen.engine.models.instrumented import AbsorbedTwoStageLeastSquares, TwoStageLeastSquares
from reportgen.engine.models.least_squares import LeastSquares
from reportgen.engine.models.mixed import GeneralisedMixed, LinearMixed
from reportgen.engine.models.negative_binomial import NegativeBinomial
from reportgen.engine.models.ordinal import Ordinal
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.terms import Formula

MODELS: list[type[Model]] = [  # The first that accepts a model fits it.
    Cox,
    AbsorbedTwoStageLeastSquares,
    TwoStageLeastSquares,
    EstimatingEquations,
    GeneralisedMixed,
    AbsorbedLeastSquares,
    AbsorbedPoisson,
    LinearMixed,
    Ordinal,
    LeastSquares,
    GeneralisedLinear,
    NegativeBinomial,
]


def model_class_for(formula: Formula, options: ModelOptions) -> type[Model]:
    for kind in MODELS:
        if kind.accepts(formula, options):
            return kind
    raise unknown_family(options.family)


def known_families() -> list[str]:
    """The values of --family."""
    return list(dict.fromkeys(family for kind in MODELS for family in kind.families))


def unknown_family(family: str) -> ReportgenError:
    """The error for any other value."""
    return ReportgenError(f"--family cannot be '{family}'. Use one of: {', '.join(known_families())}.")
