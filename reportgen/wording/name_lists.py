"""Lists of inputs' names, in which numbered ones are shortened to "lag1 to lag8"."""

import re
from collections.abc import Iterable

from reportgen.phrases import joined, listed

SHORTEST_RUN = 4
_NUMBERED = re.compile(r"(.*\D)(\d{1,9})")


def name_list(names: Iterable[str], most: int = 5, word: str = "and") -> str:
    """Like `listed`. Runs are shortened only if no name is then left out, so that any count stays true."""
    runs: list[list[str]] = []
    for name in names:
        if runs and _follows(name, runs[-1][-1]):
            runs[-1].append(name)
        else:
            runs.append([name])
    whole = [name for run in runs for name in run]
    short = [name for run in runs for name in _shortened(run)]
    if len(short) < len(whole) and len(short) <= most:
        return joined(short, word)
    return listed(whole, most, word)


def _follows(name: str, previous: str) -> bool:
    this, last = _NUMBERED.fullmatch(name), _NUMBERED.fullmatch(previous)
    return bool(this and last and this[1] == last[1] and int(this[2]) == int(last[2]) + 1)


def _shortened(run: list[str]) -> list[str]:
    return [f"{run[0]} to {run[-1]}"] if len(run) >= SHORTEST_RUN else run
