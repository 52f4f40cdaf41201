"""The one Jinja environment: sandboxed, and escaping everything."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateSyntaxError,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from reportgen import resources
from reportgen.errors import ReportgenError, suggestion
from reportgen.paths import is_inside
from reportgen.resources import CATALOGUE, TEMPLATES
from reportgen.wording.catalogue import Catalogue, Mark

# The columns of a table. With their widths stated, WeasyPrint is faster, and Word breaks no number.

# In characters.
PAGE_WIDTH = 104
PADDING = 3
LONGEST_UNBROKEN_WORD = 16


class Column(NamedTuple):
    position: int  # In each row.
    heading: str
    is_figure: bool
    width: float  # As a percentage of the table's.


def columns(rows: Sequence[Sequence[str | Mark]], headings: Sequence[str], layout: str) -> list[Column]:
    """Those that are not empty. `layout` has a "t" for each column of text, and an "n" for each of figures.

    Figures and marks never wrap. Text wraps as far as it must, and any spare room is shared out.
    """
    kept, least, most = [], [], []
    for k, heading in enumerate(headings):
        cells = {row[k] for row in rows} - {""}
        if not cells:
            continue
        texts = [cell if isinstance(cell, str) else f"{cell.shape}  {cell.word}" for cell in cells]
        is_unbroken = layout[k] == "n" or any(isinstance(cell, Mark) for cell in cells)
        widest = max(map(len, texts))
        word = min(
            max(len(word) for text in (heading, *texts) for word in text.split(" ")), LONGEST_UNBROKEN_WORD
        )
        kept.append(k)
        least.append(max(word, widest * is_unbroken) + PADDING)
        most.append(max(word, widest, min(len(heading), LONGEST_UNBROKEN_WORD)) + PADDING)
    unwrapped = min(max(PAGE_WIDTH - sum(least), 0) / (sum(most) - sum(least) or 1), 1)
    widths = [low + unwrapped * (high - low) for low, high in zip(least, most, strict=True)]
    return [
        Column(k, headings[k], layout[k] == "n", round(100 * width / sum(widths), 1))
        for k, width in zip(kept, widths, strict=True)
    ]


# The one Jinja environment: sandboxed, and escaping everything.

MAX_TEMPLATE_BYTES = 1_000_000
LONGEST_WHOLE_WORD = 24  # Characters. A narrow column may have no room for more.
_SIGNED_AMOUNT = re.compile(r"\(?[+−][^\w\s]\d")
_NOT_HTML = (".md.j2", ".txt.j2")
_MARKDOWN_MARKUP = re.compile(r"[\\`*_\[\]<>|~#&$!@{}]")
# The colon of "https://" and of ":emoji:", and the dot of "www.", which some renderers act on.
_MARKDOWN_AUTOLINK = re.compile(r":(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)


class Templates:
    """The shipped templates and catalogue, but for what the files in `folder` override."""

    def __init__(self, folder: Path | None = None) -> None:
        self.custom = folder is not None
        overrides = {} if folder is None else _overrides(folder)
        self.catalogue = Catalogue(overrides.pop(CATALOGUE.name, ""))
        self._environment = _environment(overrides) if overrides else _shipped_environment()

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


def with_breaks(text: str) -> Markup:
    """The text as HTML, in which a line can break within a long name, and cannot between "+" and "$5"."""
    words = []
    for word in text.split(" "):
        if _SIGNED_AMOUNT.match(word):
            words.append(Markup('<span class="whole">{}</span>').format(word))
        else:
            parts = re.split(r"(?<=_)(?=[^_])", word) if len(word) > LONGEST_WHOLE_WORD else [word]
            words.append(Markup("<wbr>").join(parts))
    return Markup(" ").join(words)


@cache
def _shipped_environment() -> ImmutableSandboxedEnvironment:
    return _environment({})


def _environment(overrides: Mapping[str, str]) -> ImmutableSandboxedEnvironment:
    shipped = FileSystemLoader(TEMPLATES)
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([DictLoader(overrides), shipped, PrefixLoader({"default": shipped})]),
        autoescape=lambda name: not str(name).endswith(_NOT_HTML),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {"markdown": escape_markdown, "with_breaks": with_breaks, "columns": columns}
    colours = ("ink", "muted", "rule", "wash", "green", "amber", "red")
    environment.globals["colours"] = {name: getattr(resources, name.upper()) for name in colours}
    return environment


def _overrides(folder: Path) -> dict[str, str]:
    """The text of each template in the folder, by its name, which must be that of a shipped one."""
    known = sorted(path.relative_to(TEMPLATES).as_posix() for path in (*TEMPLATES.rglob("*.j2"), CATALOGUE))
    overrides = {}
    for path in (*folder.glob("*.j2"), *folder.glob("*/*.j2"), *folder.glob(CATALOGUE.name)):
        if path.name.startswith("."):  # macOS leaves "._NAME" beside each file in an archive or on a share.
            continue
        name = path.relative_to(folder).as_posix()
        if name not in known:
            raise ReportgenError(f"There is no template named {name} to override. {suggestion(name, known)}")
        overrides[name] = _read_override(folder, name)
    if not overrides:
        raise ReportgenError(
            f"{folder} holds no template. Name each file as the one it replaces, such as {CATALOGUE.name}."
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
