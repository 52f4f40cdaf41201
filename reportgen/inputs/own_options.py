"""Joins the user's options with those that a handed-over model brings."""

from collections.abc import Mapping
from typing import Any

import msgspec

from reportgen.errors import ReportgenError
from reportgen.record.options import Options

_DEFAULTS = Options()
# These describe the model itself, so the user cannot add one that the model lacks.
_OF_THE_MODEL = ("formula", "outcome", "inputs", "family", "link", "weights", "freq_weights", "offset")


def with_own_options(given: Options, own: Mapping[str, Any]) -> Options:
    """The options with the model's `own`. One that contradicts them is refused.

    Another covariance may be asked for where the model's is the classical one.
    """
    settled = {option: getattr(_DEFAULTS, option) for option in _OF_THE_MODEL} | dict(own)
    if settled.get("cov") == _DEFAULTS.cov:
        del settled["cov"]
    for option, value in settled.items():
        asked = getattr(given, option)
        if asked != getattr(_DEFAULTS, option) and _comparable(asked) != _comparable(value):
            has = f"has '{_shown(value)}'" if value else "needs none"
            raise ReportgenError(
                f"--{option.replace('_', '-')} '{_shown(asked)}' contradicts the model, which {has}. Leave "
                "the option out, or audit the data in place of the model."
            )
    return msgspec.structs.replace(given, **settled)


def _shown(value: object) -> str:
    return ", ".join(value) if isinstance(value, tuple) else str(value)


def _comparable(value: object) -> str:
    return "".join(_shown(value).replace("`", "").split()).casefold()
