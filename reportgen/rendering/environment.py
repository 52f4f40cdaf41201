"""The one Jinja environment: sandboxed, and escaping everything."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader, PrefixLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reportgen.errors import ReportgenError, suggestion
from reportgen.phrases import counted
from reportgen.rendering.columns import column_widths
from reportgen.resources import TEMPLATES
from reportgen.wording import figures

MAX_TEMPLATE_BYTES = 1_000_000


def markdown(value: object) -> str:
    """Text that no Markdown renderer takes for markup, a link, a mention or a formula."""
    text = re.sub(r"([\\`*_\[\]<>|~#&$!@{}])", r"\\\1", str(value))
    return re.sub(r"(:)(?=//|\w+:)|(?<=www)(\.)", r"\\\g<0>", text, flags=re.IGNORECASE)


class Templates:
    def __init__(self, folder: Path | None = None) -> None:
        overrides = {} if folder is None else _overrides(folder)
        self.custom = bool(overrides)
        self._environment = _environment(overrides) if overrides else _default_environment()

    def render(self, name: str, **context: Any) -> str:
        try:
            return self._environment.get_template(name).render(context)
        except ReportgenError:
            raise
        except Exception as error:
            if not self.custom:
                raise
            where = f" in {error.name}, line {error.lineno}" if hasattr(error, "lineno") else ""  # type: ignore[attr-defined]
            raise ReportgenError(
                f"A custom template failed{where}: {type(error).__name__}: {error}. Correct it, or leave out"
                " --templates."
            ) from error


@cache
def _default_environment() -> ImmutableSandboxedEnvironment:
    return _environment({})


def _environment(overrides: Mapping[str, str]) -> ImmutableSandboxedEnvironment:
    shipped = FileSystemLoader(TEMPLATES)
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([DictLoader(overrides), shipped, PrefixLoader({"default": shipped})]),
        autoescape=lambda name: not str(name).endswith((".md.j2", ".txt.j2")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {
        "markdown": markdown,
        "plain": figures.plain,
        "counted": counted,
        "column_widths": column_widths,
    }
    return environment


def _overrides(folder: Path) -> dict[str, str]:
    """The folder's files that have a shipped template's name. Links are refused: they could lead anywhere."""
    known = sorted(path.relative_to(TEMPLATES).as_posix() for path in TEMPLATES.rglob("*.j2"))
    found = {}
    for path in (*folder.glob("*.j2"), *folder.glob("*/*.j2")):
        name = path.relative_to(folder).as_posix()
        if name not in known:
            raise ReportgenError(f"There is no template named {name} to override. {suggestion(name, known)}")
        if not path.resolve().is_relative_to(folder.resolve()) or not path.is_file():
            raise ReportgenError(
                f"The template {name} is a link out of its folder, or not a file. Copy it there."
            )
        if path.stat().st_size > MAX_TEMPLATE_BYTES:
            raise ReportgenError(
                f"The template {name} is larger than the limit of {MAX_TEMPLATE_BYTES:,} bytes."
            )
        try:
            found[name] = path.read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise ReportgenError(f"Cannot read the template {name}: {error}. Save it as UTF-8.") from error
    if not found:
        raise ReportgenError(
            f"{folder} holds no template. Name each file as the one it replaces, such as {known[0]}."
        )
    return found
