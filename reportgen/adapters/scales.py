"""What a model is called and what its coefficients measure, where no refit is there to say so."""

from msgspec.structs import replace

from reportgen.engine.kinds.covariance_only import UNKNOWN_SCALE
from reportgen.engine.kinds.cox import Cox
from reportgen.engine.kinds.glm.families import LINKS, QUASI, STATSMODELS_LINKS, Family
from reportgen.engine.kinds.negative_binomial import FAMILY as NEGATIVE_BINOMIAL
from reportgen.engine.kinds.negative_binomial.family import negative_binomial_scale
from reportgen.engine.kinds.ordinal import ordinal_scale
from reportgen.record.scale import FALLING_LINKS, LEAST_SQUARES, Scale, glm_scale

ODDS = glm_scale("binomial", "logit", has_offset=False)
COUNTS = glm_scale("poisson", "log", has_offset=False)
# Its zeros have a model of their own, so a ratio of its rates is no ratio of the outcome's means.
COUNT_PART = replace(COUNTS, response="rates in the count part")
COUNT_PART_ONLY = "Only the model's count part is audited, and not its part for zeros."

# The names that R's and Python's classes share. A model's link takes the place of the braces.
GEE = "Generalised estimating equations (GEE), {} link"
INSTRUMENTED = "Instrumental-variables regression"
CONDITIONAL_LOGIT = "Conditional logistic regression"
ZERO_INFLATED = "Zero-inflated model"
GLS = "Generalised least squares"
LINEAR_MIXED = "Linear mixed model"


def scale_for(family: str, link: str | None) -> Scale:
    """Those that a refit would have. With no link, the family must be one that the audit knows.

    A link that it does not know could rise or fall, so it gives no scale and no direction.
    """
    if family == "gaussian" and link in (None, "identity"):
        return LEAST_SQUARES
    if family in Cox.families:
        return Cox.scale
    if link not in (None, *STATSMODELS_LINKS, *FALLING_LINKS):
        return replace(UNKNOWN_SCALE, model=f"{family.capitalize()} regression, {link} link")
    if family == "ordinal":
        return ordinal_scale(link or "logit")
    if family == NEGATIVE_BINOMIAL:
        return negative_binomial_scale(link or "log", has_offset=False)
    distribution = QUASI.get(family, family)
    if link is None or link in LINKS.get(distribution, ()):
        return Family(family, link).scale(has_offset=False)
    return glm_scale(distribution, link, has_offset=False)


def named(scale: Scale, called: str | None, has_fixed_effects: bool = False) -> Scale:
    """The scale under the model's own name, if it has another than its family's."""
    name = called.format(scale.link) if called else scale.model
    return replace(scale, model=f"{name} with fixed effects" if has_fixed_effects else name)
