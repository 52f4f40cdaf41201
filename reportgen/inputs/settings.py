"""Turns keywords, command-line options and `audit.toml` into checked settings."""

import base64
import io
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from reportgen.errors import ReportgenError, suggestion
from reportgen.record.base import Verdict
from reportgen.record.options import Family, Limits, Link, Options, Presentation, StatedClaim, Thresholds

S = TypeVar("S")
MAX_FILE_BYTES = 1_000_000
MAX_LOGO_BYTES, LOGO_PIXELS = 5_000_000, (900, 300)

_PATHS = ("data", "new_data", "reported", "logo", "templates")
_MAY_BE_EMPTY = ("claims", "baselines", "outputs", *Presentation.__struct_fields__)
_PLURALS = {"claim": "claims", "baseline": "baselines", "output": "outputs"}
_CHOICES = {
    "family": get_args(Family),
    "link": get_args(Link),
    "purpose": ("explanation", "prediction"),
    "paper": ("a4", "letter"),
    "date_order": ("dmy", "mdy"),
    "decimal": (".", ","),
    "fail_on": tuple(verdict.value for verdict in Verdict if verdict is not Verdict.SUPPORTED),
}
_HINTS = dict.fromkeys(
    ("weights", "freq_weights", "offset", "by", "time", "outcome"), "Give a column's name."
) | {"confidence": "Write it as a share, such as 0.95.", "accent": 'Write it like "#1f4e79".'}


class Run(msgspec.Struct, frozen=True):
    """Settings that say where things are and what to do with the result. None of them is recorded."""

    data: Any = None
    new_data: Any = None
    reported: Any = None
    templates: Any = None
    outputs: tuple[Any, ...] = ()
    fail_on: Verdict | None = None
    embed_data: bool = False
    scheduler: str | None = None


@dataclass(frozen=True)
class Settings:
    options: Options
    presentation: Presentation
    run: Run


KEYS = (*Options.__struct_fields__, *Presentation.__struct_fields__, *Run.__struct_fields__)


def is_settings_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"


def resolve(source: object, given: Mapping[str, Any]) -> Settings:
    """`source` is data, a fitted model or a settings file. What is given overrides the file."""
    values = _known({key: value for key, value in given.items() if value is not None}, "option")
    if is_settings_file(source):
        stored = _read_file(Path(source))  # type: ignore[arg-type]
        if values.keys() & {"formula", "outcome", "inputs"}:
            replaced = (
                ("formula", "outcome", "inputs")
                if "formula" in values
                else ("formula",) * ("outcome" in values)
            )
            stored = {key: value for key, value in stored.items() if key not in replaced}
        values = stored | values
        if "data" not in values:
            raise ReportgenError(f'{source} does not name its data. Add a line such as data = "weeks.csv".')
    else:
        values["data"] = source
    values = _normalised(values)
    return Settings(_convert(values, Options), _convert(values, Presentation), _convert(values, Run))


def check_one_model(options: Options) -> None:
    """A table needs its model described, in one way."""
    if options.formula and (options.outcome or options.inputs):
        raise ReportgenError("Give either --formula, or --outcome with --inputs, but not both.")
    if not (options.formula or options.outcome or options.inputs):
        raise ReportgenError(
            'Say which model to audit: --formula "y ~ a + b", or --outcome y. '
            "To screen inputs before any fit, give --inputs a,b alone."
        )


def _known(values: Mapping[str, Any], what: str) -> dict[str, Any]:
    found = {}
    for key, value in values.items():
        name = _PLURALS.get(key, key.replace("-", "_"))
        if name not in KEYS:
            raise ReportgenError(f"There is no {what} '{key}'. {suggestion(key, KEYS)}")
        if name in found:
            raise ReportgenError(f"The {what} '{name}' is given twice, once as '{key}'. Keep one.")
        found[name] = value
    return found


def _read_file(path: Path) -> dict[str, Any]:
    from charset_normalizer import from_bytes

    content = file_contents(path, MAX_FILE_BYTES)
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    try:
        values = _known(tomllib.loads(str(decoded or "")), f"key in {path.name} named")
    except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
        raise ReportgenError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, and write a Windows path "
            "with forward slashes."
        ) from error

    def beside(key: str, value: object) -> Path:
        if not isinstance(value, str) or "\0" in value:
            raise ReportgenError(f"In {path.name}, {key} must be a path in quotes.")
        return path.parent / value.replace("\\", "/")

    for key in values.keys() & set(_PATHS):
        values[key] = beside(key, values[key])
    if "outputs" in values:
        values["outputs"] = [beside("outputs", each) for each in _listed(values["outputs"])]
    # The file may be someone else's, so it cannot send data away, or write outside its own folder.
    if "scheduler" in values:
        raise ReportgenError(f"{path.name} cannot name a scheduler. Give --scheduler on the command line.")
    for output in values.get("outputs", ()):
        if not output.resolve().is_relative_to(path.parent.resolve()):
            raise ReportgenError(
                f"{path.name} asks for an output outside its own folder. Give that one with -o."
            )
    return values


def file_contents(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise ReportgenError(
            f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the path."
        ) from error
    if len(content) > limit:
        raise ReportgenError(f"{path} is larger than the limit of {limit:,} bytes. Give a smaller file.")
    return content


def _listed(value: Any) -> list[Any]:
    single = isinstance(value, str | Mapping | os.PathLike) or not hasattr(value, "__iter__")
    return [value] if single else list(value)


def _texts(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list | tuple) else [value]) if isinstance(each, str)]


def choice(key: str, given: object) -> str:
    chosen = str(given).strip().lower().replace("-", "_").replace(" ", "_")
    if chosen not in _CHOICES[key]:
        raise ReportgenError(
            f"--{key.replace('_', '-')} cannot be '{given}'. Use one of: {', '.join(_CHOICES[key])}."
        )
    return chosen


def _normalised(values: dict[str, Any]) -> dict[str, Any]:
    """Accepts the shorter ways to write a value."""
    for key, value in values.items():
        if type(value).__module__ == "numpy" and key not in _PATHS:
            value = values[key] = value.tolist()
        if (
            key not in _PATHS
            and isinstance(value, str | list | tuple)
            and not value
            and key not in _MAY_BE_EMPTY
        ):
            raise ReportgenError(f"--{key.replace('_', '-')} is empty. Give it a value, or leave it out.")
        if key not in (*_PATHS, "outputs") and re.search("[\ud800-\udfff]", "".join(map(str, _texts(value)))):
            raise ReportgenError(f"--{key.replace('_', '-')} is not valid text. Set the terminal to UTF-8.")
    if isinstance(values.get("inputs"), str):
        names = re.findall(r"\s*(?:`([^`]*)`\s*|([^,]+))(?:,|$)", values["inputs"])
        values["inputs"] = [name for quoted, plain in names if (name := quoted or plain.strip())]
    for key in values.keys() & {"inputs", "claims", "baselines", "outputs"}:
        values[key] = _listed(values[key])
    if "claims" in values:
        values["claims"] = [{"claim": each} if isinstance(each, str) else each for each in values["claims"]]
    for key in values.keys() & {"model_version", "sheet"}:
        values[key] = str(values[key]) if isinstance(values[key], int | float) else values[key]
    for key in values.keys() & _CHOICES.keys():
        values[key] = choice(key, values[key])
    if isinstance(thresholds := values.get("thresholds"), Mapping):
        defaults = msgspec.to_builtins(Thresholds())
        values["thresholds"] = {
            name: defaults.get(name, {}) | dict(limits) if isinstance(limits, Mapping) else limits
            for name, limits in thresholds.items()
        }
    if "templates" in values and not os.path.isdir(str(values["templates"])):  # noqa: PTH112 (never raises)
        raise ReportgenError(f"The templates folder {values['templates']} does not exist. Check the path.")
    if "logo" in values:
        values["logo"] = _logo(Path(str(values["logo"])))
    return values


def _convert(values: Mapping[str, Any], kind: type[S]) -> S:
    fields = kind.__struct_fields__  # type: ignore[attr-defined]
    try:
        return msgspec.convert({key: value for key, value in values.items() if key in fields}, kind)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$.")
        where = where.rstrip("`")
        if unknown := re.fullmatch("Object contains unknown field `(.*)`", problem, re.DOTALL):
            inner = StatedClaim if where.startswith("claims") else Limits if "." in where else Thresholds
            hint = suggestion(unknown[1], inner.__struct_fields__)
            if unknown[1] in KEYS:
                hint = "Move it above the first line in square brackets."
            raise ReportgenError(f"{where} has no key '{unknown[1]}'. {hint}") from error
        problem = problem.replace("`", "").replace(" | null", "")
        raise ReportgenError(
            f"The setting {where} is not valid: {problem}. {_HINTS.get(where, 'Correct it.')}"
        ) from error


def _logo(path: Path) -> str:
    """The picture as a small PNG on white, without the metadata of the file that it came from."""
    from PIL import Image

    content = io.BytesIO(file_contents(path, MAX_LOGO_BYTES))
    try:
        picture = Image.open(content, formats=("PNG", "JPEG"))
        picture.thumbnail(LOGO_PIXELS)
        flat = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise ReportgenError(
            f"The logo {path} cannot be read as a picture. Give a PNG or JPEG file."
        ) from error
    saved = io.BytesIO()
    flat.convert("RGB").save(saved, "PNG")
    return "data:image/png;base64," + base64.b64encode(saved.getvalue()).decode()
