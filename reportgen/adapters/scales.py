"""The words for the effects of a model that is not refitted, and so has no kind to give them."""

from reportgen.engine.kinds.cox import Cox
from reportgen.engine.kinds.glm.families import LINKS, QUASI, Family
from reportgen.engine.kinds.negative_binomial import FAMILY as NEGATIVE_BINOMIAL
from reportgen.engine.kinds.negative_binomial.family import negative_binomial_scale
from reportgen.engine.kinds.ordinal import ordinal_scale
from reportgen.record.scale import LEAST_SQUARES, Scale, glm_scale


def scale_for(family: str, link: str | None) -> Scale:
    """Those that a refit would have. With no link, the family must be one that the audit knows."""
    if family == "gaussian" and link in (None, "identity"):
        return LEAST_SQUARES
    if family in Cox.families:
        return Cox.scale
    if family == "ordinal":
        return ordinal_scale(link or "logit")
    if family == NEGATIVE_BINOMIAL:
        return negative_binomial_scale(link or "log", has_offset=False)
    distribution = QUASI.get(family, family)
    if link is None or link in LINKS.get(distribution, ()):
        return Family(family, link).scale(has_offset=False)
    return glm_scale(distribution, link, has_offset=False)
