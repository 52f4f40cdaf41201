"""Reads the model from the `Call:` that R prints above a summary."""

import re
from collections.abc import Sequence
from itertools import islice

from reportgen.errors import ReportgenError

_MOST_CALLS = 5  # Each may be read to the end of the text, so this bounds the time.
_CALL = re.compile(r"^ *Call: *\s*(?:\w+::)?(?P<function>lm|glm|glm\.nb|polr|coxph)\(", re.MULTILINE)
# lme4 prints no call, but a line for each argument. A long one goes on in indented lines.
_MIXED = re.compile(
    r"^Linear mixed model fit by (?P<fit>REML|maximum likelihood)(?s:.{0,200}?)"
    r"^(?P<lines>Formula: *\n?.+(?:\n(?: +(?!AIC )\S|Weights:|Control:).*)*)",
    re.MULTILINE,
)
_MIXED_KEYWORD = re.compile(r"^ *(Formula|Data|Weights|Offset|Subset|Control):", re.MULTILINE)
_TOKEN = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|.""", re.DOTALL)
_KEYWORD = re.compile(r"(?P<keyword>[\w.]+) ?=(?!=) ?(?P<value>.*)")
_FAMILY = re.compile(r"""["']?(?P<name>\w+)["']?(?:\((?:link ?= ?)?["']?(?P<link>\w*)["']?\))?""")
_FAMILY_OF = {"lm": "gaussian", "glm": "gaussian", "glm.nb": "negbin", "polr": "ordinal", "coxph": "cox"}
_OUR_NAMES = {"cauchit": "cauchy", "logistic": "logit"}
_DISPERSION = re.compile(r"\(Dispersion parameter for (?P<name>\w+) family")


def options_in_call(lines: Sequence[str], title: str) -> dict[str, str]:
    """The formula, family, link, weights and offset that the printout states, if any, as options."""
    text = "\n".join(lines)
    function, arguments = _mixed_model_in(text) or _call_in(text)
    if "~" not in arguments.get("formula", ""):  # It was held in a variable.
        return {}
    if "subset" in arguments:
        raise ReportgenError(
            f"The model in {title} was fitted with subset = {arguments['subset']}. Give only those rows as "
            "the data, and the model as --formula."
        )
    options = {"formula": arguments["formula"], "family": _FAMILY_OF.get(function, "")}
    if family := _FAMILY.fullmatch(arguments.get("family", "")):
        stated = _DISPERSION.search(text)  # It names the family even if the call has a variable there.
        options["family"] = (stated or family)["name"].lower()
        options["link"] = family["link"] or ""
    if function == "glm.nb" and arguments.get("link", "log") != "log":
        options["link"] = arguments["link"].strip("\"'")
    if arguments.get("REML") == "FALSE":
        options["likelihood"] = "ml"
    if function == "polr":
        options["link"] = arguments.get("method", "").strip("\"'")
    if function == "coxph":
        options["ties"] = (arguments.get("ties") or arguments.get("method", "")).strip("\"'")
    if "cluster" in arguments:
        options["cov"] = f"cluster:{_column(arguments['cluster'])}"
    options["freq_weights" if function == "polr" else "weights"] = _column(arguments.get("weights", ""))
    options["offset"] = _column(arguments.get("offset", ""))
    for option in ("family", "link"):
        options[option] = _OUR_NAMES.get(options.get(option, ""), options.get(option, ""))
    return {option: value for option, value in options.items() if value}


def _call_in(text: str) -> tuple[str, dict[str, str]]:
    """The function and its arguments. Both are empty if there is no call, or if several differ."""
    calls = [
        (found["function"], _arguments(text[found.end() :]))
        for found in islice(_CALL.finditer(text), _MOST_CALLS)
    ]
    if not calls or any(each != calls[0] for each in calls):  # A log may print one model several times.
        return "", {}
    return calls[0]


def _mixed_model_in(text: str) -> tuple[str, dict[str, str]] | None:
    """The call to lmer that the heading of its summary stands for."""
    found = _MIXED.search(text)
    if not found:
        return None
    _, *parts = _MIXED_KEYWORD.split(found["lines"])
    arguments = {
        key.lower(): " ".join(value.split()) for key, value in zip(parts[::2], parts[1::2], strict=True)
    }
    return "lmer", {**arguments, "REML": "TRUE" if found["fit"] == "REML" else "FALSE"}


def _arguments(text: str) -> dict[str, str]:
    """A call's arguments, from after its opening bracket. R names them all, and wraps at spaces."""
    arguments, depth = [""], 0
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token in "([":
            depth += 1
        elif token in ")]":
            depth -= 1
        if depth < 0:
            named = (_KEYWORD.fullmatch(" ".join(each.split())) for each in arguments)
            return {each["keyword"]: each["value"] for each in named if each}
        if token == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += token
    return {}


def _column(argument: str) -> str:
    """d$w and `w` both mean the column w."""
    return re.sub(r"[\w.]+\$", "", argument).strip("`")
