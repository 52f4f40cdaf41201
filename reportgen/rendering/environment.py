"""The one Jinja environment: sandboxed, and escaping everything."""

import copy
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateSyntaxError,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from reportgen.errors import ReportgenError, suggestion
from reportgen.paths import is_inside
from reportgen.rendering.columns import column_widths
from reportgen.rendering.compiled_templates import CompiledTemplates
from reportgen.resources import TEMPLATES
from reportgen.wording import anchors
from reportgen.wording.checks import CHECKS
from reportgen.wording.measure import word_parts
from reportgen.wording.tables import SHAPES

MAX_TEMPLATE_BYTES = 1_000_000
_WORD_CHARTS = TEMPLATES / "word" / "charts.html.j2"
# All checks are laid out alike. Each has a name of its own, so that a user can override just one.
_CHECK_TEMPLATES = {f"checks/{name}.html.j2": '{% extends "checks/base.html.j2" %}' for name in CHECKS}
_NOT_HTML = (".md.j2", ".txt.j2")
_MARKDOWN_MARKUP = re.compile(r"[\\`*_\[\]<>|~#&$!@{}]")
# The colon of "https://" and of ":emoji:", and the dot of "www.", which some renderers act on.
_MARKDOWN_AUTOLINK = re.compile(r":(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)


class Templates:
    """The shipped templates, but for those that a file of the same name in `folder` overrides."""

    def __init__(self, folder: Path | None = None) -> None:
        self.custom = folder is not None
        self._overrides = {} if folder is None else _overrides(folder)
        self._environment = _environment(self._overrides) if self.custom else _shipped_environment()

    def with_pictures(self, picture: Callable[..., Markup]) -> "Templates":
        """The same templates for a Word file, in which `picture` turns each whole chart into an image."""
        for_word = copy.copy(self)
        for_word._environment = _environment(
            self._overrides | {"charts.html.j2": _WORD_CHARTS.read_text("utf-8")}
        )
        for_word._environment.filters["picture"] = picture
        return for_word

    def render(self, name: str, **context: object) -> str:
        """The text that a template makes. A fault in a custom one is the user's to mend."""
        try:
            return self._environment.get_template(name).render(context)
        except ReportgenError:
            raise
        except Exception as error:
            if not self.custom:
                raise
            where = f" in {error.name}, line {error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
            raise ReportgenError(
                f"A custom template failed{where}: {type(error).__name__}: {error}. Correct it, or leave out"
                " --templates."
            ) from error


def escape_markdown(value: object) -> str:
    """Text that no Markdown renderer takes for markup, a link, a mention or a formula."""
    with_backslash = r"\\\g<0>"
    text = _MARKDOWN_MARKUP.sub(with_backslash, str(value))
    return _MARKDOWN_AUTOLINK.sub(with_backslash, text)


def with_links(text: str, references: Mapping[str, str]) -> Markup:
    """The text as HTML, in which each word of `references`, such as "C3", links to its place."""
    pieces = []
    for piece in re.split(r"\b(C\d+)\b", text):
        if piece in references:
            pieces.append(Markup('<a href="#{}">{}</a>').format(references[piece], piece))
        else:
            pieces.append(escape(piece))
    return Markup().join(pieces)


def with_breaks(text: str) -> Markup:
    """The text as HTML, in which a line can break between the parts of a long name."""
    return Markup(" ").join(Markup("<wbr>").join(word_parts(word)) for word in text.split(" "))


@cache
def _shipped_environment() -> ImmutableSandboxedEnvironment:
    environment = _environment({})
    environment.bytecode_cache = CompiledTemplates(__file__)
    return environment


def _environment(overrides: Mapping[str, str]) -> ImmutableSandboxedEnvironment:
    shipped = ChoiceLoader([FileSystemLoader(TEMPLATES), DictLoader(_CHECK_TEMPLATES)])
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([DictLoader(overrides), shipped, PrefixLoader({"default": shipped})]),
        autoescape=lambda name: not str(name).endswith(_NOT_HTML),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {
        "markdown": escape_markdown,
        "with_links": with_links,
        "with_breaks": with_breaks,
        "column_widths": column_widths,
    }
    environment.globals["anchors"] = {
        "of_check": anchors.of_check,
        "of_finding": anchors.of_finding,
        "of_group": anchors.of_group,
    }
    environment.globals["shapes"] = SHAPES
    return environment


def _overrides(folder: Path) -> dict[str, str]:
    """The text of each template in the folder, by its name, which must be that of a shipped one."""
    files = [path.relative_to(TEMPLATES).as_posix() for path in TEMPLATES.rglob("*.j2")]
    known = sorted([*files, *_CHECK_TEMPLATES])
    overrides = {}
    for path in (*folder.glob("*.j2"), *folder.glob("*/*.j2")):
        if path.name.startswith("."):  # macOS leaves "._NAME" beside each file in an archive or on a share.
            continue
        name = path.relative_to(folder).as_posix()
        if name not in known:
            raise ReportgenError(f"There is no template named {name} to override. {suggestion(name, known)}")
        overrides[name] = _read_override(folder, name)
    if not overrides:
        raise ReportgenError(
            f"{folder} holds no template. Name each file as the one it replaces, such as {known[0]}."
        )
    return overrides


def _read_override(folder: Path, name: str) -> str:
    path = folder / name
    # A link could bring any of the user's files into the report.
    if not is_inside(path, folder) or not path.is_file():
        raise ReportgenError(
            f"The template {name} is a link out of its folder, or not a file. Copy it there."
        )
    if path.stat().st_size > MAX_TEMPLATE_BYTES:
        raise ReportgenError(f"The template {name} is larger than the limit of {MAX_TEMPLATE_BYTES:,} bytes.")
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ReportgenError(f"Cannot read the template {name}: {error}. Save it as UTF-8.") from error
