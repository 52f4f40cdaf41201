"""Names the kind of a model that cannot be audited faithfully."""

import re

from reportgen.errors import ReportgenError

_MULTINOMIAL, _ADDITIVE = "a multinomial model", "a generalised additive model"
_INSTEAD = {
    _MULTINOMIAL: "Audit a logistic model of each outcome against the reference, on the rows that have one "
    "of the two. If the outcomes have an order, fit an ordinal model.",
    _ADDITIVE: "Audit the table, with a spline of fixed size for each smooth term, such as ns(x, df = 4).",
}
# Searched for in the lower-case module and name of the class. The first that matches names it.
_KINDS = {
    r"lifelines|sksurv|\.duration\.": "a survival model of another kind than Cox’s",
    r"mixed|pymer": "a mixed model of another kind than statsmodels’ MixedLM",
    r"pyfixest.*multi": "a set of models (take one from it with fetch_model)",
    r"linearmodels\.panel|pyfixest": "a panel model of a kind that the audit does not know",
    r"\.iv\.|gmm": "an instrumental-variables or GMM model",
    r"\.tsa\.|recursive_ls|\.rolling\.|glsar": "a time-series model",
    r"robust_linear|huber|ransac|theilsen": "a robust regression",
    r"quant(reg|ile)": "a quantile regression",
    r"mnlogit|multinomial|nominalgee": _MULTINOMIAL,
    r"estimating_equations": "a GEE model of another kind than statsmodels’ GEE",
    r"\.gam\.|pygam": _ADDITIVE,
    r"zeroinflated|hurdle|truncated": "a zero-inflated, hurdle or truncated model",
    r"tweedie": "a Tweedie model",
    r"conditional": "a conditional-likelihood model",
    r"tree|forest|boost|lightgbm": "a tree model",
}
_ACCEPTED = (
    "Give a table, a statsmodels result (such as OLS, GLM, Logit, MixedLM or PHReg), lifelines' "
    "CoxPHFitter, pyfixest's feols or fepois, linearmodels' IV2SLS or PanelOLS, or one of scikit-learn's "
    "linear, logistic, Poisson, gamma or Tweedie regressions."
)


def library_of(thing: object) -> str:
    """The top-level package that defines the thing's class, such as "sklearn"."""
    return str(type(thing).__module__).partition(".")[0]


def full_name(thing: object) -> str:
    """The module and the name of the thing's class, joined by a dot."""
    return f"{type(thing).__module__}.{type(thing).__name__}"


def class_in(library: str, thing: object) -> str | None:
    """The class's name, if it is the library's own. A subclass from elsewhere may fit anything."""
    return type(thing).__name__ if library_of(thing) == library else None


def refusal(model: object) -> ReportgenError:
    """The error for an object that cannot be audited, which says what kind of model it seems to be."""
    kind = type(model)
    path = full_name(model).lower()
    what = next((what for pattern, what in _KINDS.items() if re.search(pattern, path)), None)
    problem = f"{what}, which cannot be audited" if what else "not a kind of model that can be audited"
    instead = _INSTEAD.get(what or "", _ACCEPTED)
    return ReportgenError(
        f"{kind.__name__} is {problem}. {instead} To screen its inputs alone, give the table with inputs=."
    )
