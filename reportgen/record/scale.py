"""The words for a kind of model's effects and fit, so that no page has to ask which kind it is."""

from reportgen.record.base import Frozen


class Scale(Frozen, frozen=True, kw_only=True):
    model: str  # Such as "Logistic regression".
    distribution: str  # As it is named in a sentence: "Poisson", "binomial".
    link: str
    name: str | None = None  # Of the coefficients' scale, such as "log-odds". None is the outcome's own.
    ratio: str | None = None  # What the exponential of a coefficient is, such as "odds ratio".
    response: str | None = None  # What a coefficient raises, if not the outcome itself: "odds", "rates".
    reversed: bool = False  # Whether a positive coefficient lowers it.
    collapsible: bool = True  # False if coefficients grow when unrelated inputs that matter are added.
    timed: bool = False  # Whether the outcome is the time to an event.
    fit_measure: str = "deviance R²"
    loss: str = "Deviance"
    quadratic: bool = False  # Whether the loss is exactly quadratic in the coefficients.


LEAST_SQUARES = Scale(
    model="Least squares",
    distribution="gaussian",
    link="identity",
    fit_measure="R²",
    loss="Squared errors",
    quadratic=True,
)

FALLING_LINKS = ("inverse", "inverse-square")  # Under these, a positive coefficient lowers the outcome.
_MODELS = {("binomial", "logit"): "Logistic regression", ("binomial", "probit"): "Probit regression"}
_RATIOS = {
    ("binomial", "logit"): "odds ratio",
    ("binomial", "log"): "risk ratio",
    ("poisson", "log"): "rate ratio",
}
_SCALES = {
    "identity": None,
    "logit": "log-odds",
    "cloglog": "complementary log-log",
    "loglog": "log-log",
    "sqrt": "square-root",
}


def glm_scale(family: str, link: str, has_offset: bool) -> Scale:
    """It is here, and not with the GLM, because a record of format 1 has only its family and link."""
    response = None
    if family == "binomial":
        response = "odds" if link == "logit" else "probability"
    elif family == "poisson" and has_offset:
        response = "rates"
    return Scale(
        model=_MODELS.get((family, link), f"{family.capitalize()} regression, {link} link"),
        distribution="Poisson" if family == "poisson" else family,
        link=link,
        name=_SCALES.get(link, link),
        ratio=_RATIOS.get((family, link), "ratio of means" if link == "log" else None),
        response=response,
        reversed=link in FALLING_LINKS,
        collapsible=link in ("identity", "log"),
    )
