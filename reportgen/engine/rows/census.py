"""The first pass: which rows are audited, why the others are not, and each category's levels."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from msgspec import structs

from reportgen import progress
from reportgen.engine.algebra.arrays import Indices, Mask
from reportgen.engine.rows.ordering import gather, rearranged
from reportgen.engine.rows.runner import Runner
from reportgen.engine.rows.sweep import MISSING, PartPlace, RowLayout, Rows, gaps, merge, recoding
from reportgen.errors import ReportgenError
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Column, Data, Labels, Values
from reportgen.record.model import RowCount

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")


class _Tally(NamedTuple):
    stored: int
    used: int
    observations: float
    zero_weight: int
    missing: dict[str, int]  # Among all rows for required columns; among audited rows for the rest.
    levels: dict[str, list[tuple[Sequence[str], Indices]]]  # Each part's levels, and their audited rows.


@dataclass(frozen=True)
class Census:
    """The audited rows, and counts of them."""

    rows: Rows
    count: RowCount
    gaps: Mapping[str, int]  # Audited rows that lack each optional column.
    level_sizes: Mapping[str, Mapping[str, int]]  # Audited rows at each level of each category.


def take_census(
    data: Data, request: Request, runner: Runner, levels: Mapping[str, Mapping[str, int]] | None = None
) -> Census:
    """Counts the rows in one pass. `levels` are those of an earlier census, for new rows."""
    places = []
    so_far = _Tally(stored=0, used=0, observations=0, zero_weight=0, missing={}, levels={})
    with progress.stage("Counting rows", len(data.parts)) as advance:
        for tally, kept in runner.map(partial(_tally, request), data.parts, [None] * len(data.parts)):
            places.append(PartPlace(so_far.stored + 1, so_far.used, kept))
            so_far = merge(so_far, tally)
            advance(1)
    missing = {request.name(key): so_far.missing[key] for key in request.required if key in so_far.missing}
    if not so_far.used:
        raise _no_rows(so_far, missing)
    seen = {key: _LevelsSeen(by_part) for key, by_part in so_far.levels.items()}
    if levels is None:
        levels = {key: _numbered(each.sizes, data.columns[key]) for key, each in seen.items()}
    for key in seen.keys() & levels.keys():
        for place, codes in zip(places, seen[key].recodings(levels[key]), strict=True):
            place.recodings[key] = codes
    observations = round(so_far.observations) if np.isfinite(so_far.observations) else 0
    layout = RowLayout(request, levels, so_far.used)
    rows = Rows(data.columns, data.parts, places, layout, observations, runner, data.parts)
    count = RowCount(so_far.used, so_far.stored - so_far.used, observations, missing, so_far.zero_weight)
    optional = {key: gap for key, gap in so_far.missing.items() if key not in request.required}
    return Census(rows, count, optional, {key: each.sizes for key, each in seen.items()})


def without_uninformative(census: Census, dropped: Mapping[str, Indices]) -> Census:
    """The census of a copy in memory that lacks the rows at these positions, which are given by reason."""
    rows, before = census.rows, census.count
    counts = {reason: len(positions) for reason, positions in dropped.items()}
    kept = np.delete(np.arange(before.used), np.concatenate(list(dropped.values())))
    if not kept.size:
        reasons = " and ".join(f"{count:,} are {reason}" for reason, count in counts.items())
        raise ReportgenError(
            f"No row is left to estimate anything from: {reasons}. After '|', name only columns that put"
            " several rows in each level."
        )
    parts = rearranged(rows, gather(rows, "Dropping rows"), kept).parts
    after = take_census(Data(rows.columns, parts), rows.request, rows.runner)
    count = structs.replace(
        before,
        used=len(kept),
        dropped=before.dropped + sum(counts.values()),
        observations=after.count.observations,
        uninformative=counts,
    )
    return replace(after, rows=replace(after.rows, parts_as_read=rows.parts_as_read), count=count)


def _tally(request: Request, columns: Mapping[str, Values], _: None) -> tuple[_Tally, bytes | None]:
    """A part's counts, and which of its rows are kept."""
    keep = _audited(columns, request)
    used, missing, levels = int(keep.sum()), {}, {}
    for key, values in columns.items():
        required = key in request.required
        if used < len(keep) or not required:
            absent = gaps(values) if required else gaps(values) & keep
            if absent.any():
                missing[key] = int(absent.sum())
        if isinstance(values, Labels):
            counts = np.bincount(values.codes[keep] + 1, minlength=len(values.levels) + 1)[1:]
            levels[key] = [(values.levels, counts)]
    weightless = np.any([columns[name] == 0 for name in request.weight_columns], axis=0)
    observations = np.asarray(columns[request.freq_weights])[keep].sum() if request.freq_weights else used
    tally = _Tally(len(keep), used, observations, int(weightless.sum()), missing, levels)
    return tally, None if used == len(keep) else np.packbits(keep).tobytes()


def _audited(columns: Mapping[str, Values], request: Request) -> Mask:
    """Rows with every column that the model uses, and with some weight."""
    dropped = reduce(np.logical_or, (gaps(columns[key]) for key in request.required))
    for name in request.weight_columns:
        dropped = dropped | (columns[name] == 0)
    return ~dropped


class _LevelsSeen:
    """One category's levels in all the parts. A part may list very many, so each is hashed only once."""

    def __init__(self, by_part: Sequence[tuple[Sequence[str], Indices]]) -> None:
        self._number_of: dict[str, int] = defaultdict(itertools.count().__next__)
        self._numbers = [np.fromiter(map(self._number_of.__getitem__, each), np.intp) for each, _ in by_part]
        totals = np.bincount(np.concatenate(self._numbers), np.concatenate([each for _, each in by_part]))
        sizes = zip(self._number_of, totals.astype(int).tolist(), strict=True)
        self.sizes = {level: size for level, size in sizes if size}  # In audited rows.

    def recodings(self, codes: Mapping[str, int]) -> list[Indices]:
        """For each part, the codes of its levels."""
        known = recoding(self._number_of, codes)
        return [np.append(known[numbers], MISSING) for numbers in self._numbers]


def _numbered(seen: Mapping[str, int], column: Column) -> dict[str, int]:
    """Each level's code: in the source's own order if it has one, and otherwise sorted."""
    if column.level_order:
        ordered = [level for level in column.level_order if level in seen]
    else:
        ordered = in_sorted_order(seen)
    return {level: code for code, level in enumerate(ordered)}


def in_sorted_order(levels: Collection[str]) -> list[str]:
    """By value if they are all numbers, and otherwise as text."""
    as_text = sorted(levels)
    return sorted(as_text, key=float) if all(map(_NUMBER.fullmatch, levels)) else as_text


def _no_rows(tally: _Tally, missing: Mapping[str, int]) -> ReportgenError:
    if not tally.stored:
        return ReportgenError("The table has no data rows. Give a table with a header and at least one row.")
    if not missing:
        return ReportgenError("Every row has a weight of zero. Check the column of weights.")
    worst = max(missing, key=lambda name: missing[name])
    return ReportgenError(
        f"No row has a value in every column that the model uses: '{worst}' is missing in "
        f"{missing[worst]:,} of {tally.stored:,} rows. Fill it in or leave it out."
    )


def labels_as_read(rows: Rows, names: Sequence[str]) -> Counter[tuple[str, ...]]:
    """How many of the table's rows, audited or not, have each combination of these categories' levels."""
    keys, found = [rows.request.label_key(name) for name in names], Counter[tuple[str, ...]]()
    for counts in rows.runner.map(_count_labels, rows.parts_as_read, [keys] * len(rows.parts_as_read)):
        found.update(counts)
    return found


def _count_labels(columns: Mapping[str, Values], keys: Sequence[str]) -> dict[tuple[str, ...], int]:
    labels = [each for key in keys if isinstance(each := columns[key], Labels)]
    sizes, codes = [len(each.levels) for each in labels], np.array([each.codes for each in labels])
    joint, counts = np.unique(
        np.ravel_multi_index(codes[:, (codes >= 0).all(axis=0)], sizes), return_counts=True
    )
    texts = (
        np.array(each.levels, object)[own]
        for each, own in zip(labels, np.unravel_index(joint, sizes), strict=True)
    )
    return dict(zip(zip(*texts, strict=True), counts.tolist(), strict=True))
