"""The ways in which R, statsmodels, Stata and SAS spell one variable, level or contrast."""

import re
from collections.abc import Iterator, Mapping

from reportgen.analysis.checks.reproduction.model import ModelColumns, Operand, Product

Spelt = Iterator[tuple[str, Operand]]

# With the variable's name as {0}, and the level or its code as {1}.
_LEVEL_FORMS = ("{0}{1}", "{0}[T.{1}]", "{0}[{1}]", "{0}_{1}", "{0}={1}", "{0}:{1}", "{0}::{1}")
_STATA_FORMS = ("{1}.{0}", "{1}b.{0}", "{1}o.{0}", "{1}bn.{0}", "_I{0}_{1}")
_DEGREE_SUFFIXES = {1: (".L", ".Linear"), 2: (".Q", ".Quadratic"), 3: (".C", ".Cubic")}
_TRUTH_WORDS = {"0": ("False", "FALSE"), "1": ("True", "TRUE")}
_NUMERAL = re.compile(r"-?\d+(\.\d+)?")
_WRAPPER = re.compile(r"(?:C|relevel|(?:as[._])?(?:factor|ordered))\(")


def number_spellings(variable: str) -> set[str]:
    """The name itself, as R makes it a legal name, and as R numbers the columns of poly()."""
    spellings = {variable}
    if "`" in variable:
        spellings.add(re.sub(r"`([^`]*)`", lambda quoted: _legal_in_r(quoted[1]), variable))
    elif not re.match(r"[\w.]+\(", variable):
        spellings.add(_legal_in_r(variable))
    for spelling in list(spellings):
        if numbered := re.fullmatch(r"(.+\))\[(\d+)\]", spelling):
            spellings.add(numbered[1] + numbered[2])
            if numbered[2] == "1":  # R does not number a basis of one column.
                spellings.add(numbered[1])
    return spellings


def level_spellings(model: ModelColumns, variable: str) -> Spelt:
    """The spellings that leave no doubt about which level or contrast of a category or a flag they mean."""
    levels, codes = model.levels(variable), codes_of(model, variable)
    for stem in _stems(variable):
        for position, level in enumerate(levels):
            indicator = Operand(variable, "level", level)
            for label in _labels(model, variable, level):
                for form in _LEVEL_FORMS:
                    yield form.format(stem, label), indicator
                yield f"{stem}[S.{label}]", Operand(variable, "effect", level)
                if position:
                    yield f"{stem}[H.{label}]", Operand(variable, "helmert", number=position)
            if level in codes:
                for form in _STATA_FORMS:
                    yield form.format(stem, codes[level]), indicator
        if variable in model.categories:
            for degree in range(1, len(levels)):
                for suffix in _DEGREE_SUFFIXES.get(degree, (f"^{degree}",)):
                    yield stem + suffix, Operand(variable, "polynomial", number=degree)


def fallback_spellings(model: ModelColumns, variable: str) -> Spelt:
    """The spellings that count only if a name is none of `level_spellings`."""
    levels, codes = model.levels(variable), codes_of(model, variable)
    for stem in _stems(variable):
        for level in levels:
            indicator = Operand(variable, "level", level)
            yield f"{level}.{stem}", indicator
            if level in codes:
                for form in _LEVEL_FORMS:
                    yield form.format(stem, codes[level]), indicator
        if variable not in model.categories:
            continue
        for number in range(1, len(levels) + 1):
            if str(number) not in codes.values():
                yield f"{stem}{number}", Operand(variable, "numbered", number=number)
        if not codes:
            for number in range(len(levels) + 1):
                for form in (*_STATA_FORMS, "{0}={1}"):
                    yield form.format(stem, number), Operand(variable, "code", number=number)
        elif len(levels) == 2:  # Entered as a number, a column of two codes gives the same model.
            scores = tuple(sorted((level, float(codes[level])) for level in levels))
            yield stem, Operand(variable, "scored", scores=scores)


def codes_of(model: ModelColumns, variable: str) -> Mapping[str, str]:
    """The number that stands for each level: its stored code, or itself. Empty if some level has none."""
    stored = model.codes.get(variable, {"False": "0", "True": "1"})
    codes = {level: stored.get(level, level) for level in model.levels(variable)}
    return codes if all(map(_NUMERAL.fullmatch, codes.values())) else {}


def spell(product: Product, model: ModelColumns) -> str:
    """A name for the product that needs no stored codes and holds no hidden level."""
    return ":".join(_spell_operand(operand, model) for operand in product) or "Intercept"


def _spell_operand(operand: Operand, model: ModelColumns) -> str:
    variable, number = operand.variable, operand.number
    match operand.kind:
        case "level":
            return f"{variable}[{model.label(variable, operand.level)}]"
        case "effect":
            return f"{variable}[S.{model.label(variable, operand.level)}]"
        case "helmert":
            return f"{variable}[H.{model.label(variable, model.levels(variable)[number])}]"
        case "polynomial":
            return variable + _DEGREE_SUFFIXES.get(number, (f"^{number}",))[0]
        case "numbered" | "sum":
            return f"{variable}{number}"
        case "code":
            return f"{number}.{variable}"
        case "scored":
            scores = (f"{model.label(variable, level)} = {score:.15g}" for level, score in operand.scores)
            return f"{variable}[{', '.join(scores)}]"
    return variable


def squeezed(name: str) -> str:
    """Without what two spellings of one formula can differ in: spaces, quotes, np. and the like."""
    name = re.sub(r"\bQ\(([\"'])(.*?)\1\)", r"\2", name)
    name = re.sub(r"\s|[`\\]|\b(np|numpy)\.", "", name)
    name = re.sub(r",raw=(TRUE|True|T)\)", ",raw)", name).replace(",degree=", ",")
    return name.replace("**", "^").replace('"', "'")


def loose(name: str) -> str:
    """Also without case, full stops and underscores, which R and SAS put in place of spaces."""
    return re.sub(r"(?<!\d)[._]|[._](?!\d)", "", squeezed(name).casefold())


def unwrapped(name: str) -> str:
    """factor(g)b is gb, and C(g, Treatment('a'))[T.b] is g[T.b]."""
    while wrapper := _WRAPPER.match(name):
        start, depth, first_comma = wrapper.end(), 1, None
        for at in range(start, len(name)):
            if name[at] == "(":
                depth += 1
            elif name[at] == ")":
                depth -= 1
            elif name[at] == "," and depth == 1 and first_comma is None:
                first_comma = at
            if depth == 0:
                break
        if depth:
            return name
        name = name[start : first_comma or at] + name[at + 1 :]
    return name


def _stems(variable: str) -> set[str]:
    stems = number_spellings(variable)
    if variable.startswith("I("):  # R also takes (z > 0) without I, and names it z > 0TRUE.
        stems.add(variable[2:-1])
    return stems


def _labels(model: ModelColumns, variable: str, level: str) -> set[str]:
    labels = {level, model.label(variable, level)}
    if _NUMERAL.fullmatch(level):
        labels.add(f"{level}.0")
    else:
        labels.add(re.sub(r"\W", ".", level))  # In the name of a ready-made dummy column.
    if variable in model.flags:
        labels.update(_TRUTH_WORDS[level])
    return labels


def _legal_in_r(name: str) -> str:
    """What R's make.names() gives: cost/unit is cost.unit, and 2nd_visit is X2nd_visit."""
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
    return prefix + re.sub(r"\W", ".", name)
