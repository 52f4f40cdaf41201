"""Finds out which input each output is made from, for a pipeline step of which nothing else is known."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.refusals import class_in
from reportgen.adapters.table import as_frame, same_values
from reportgen.engine.algebra.arrays import Indices, Mask


@dataclass(frozen=True)
class OutputOrigin:
    """Where one column of a step's output comes from."""

    name: str | None  # What the step calls it, if anything.
    source: int | None  # The position of the one input that it is made from, if there is just one.
    is_copy: bool = False  # It is that input, unchanged.


def name_of(step: Any) -> str:
    """The step's class or, for a FunctionTransformer, its function unless that is a lambda."""
    function = getattr(getattr(step, "func", None), "__name__", "")
    return function if function.isidentifier() else type(step).__name__


def origins_of(step: Any, given: Any, output: pd.DataFrame) -> list[OutputOrigin]:
    """The origin of each column of `output`, which the step made from `given`."""
    before = as_frame(given)
    names = _output_names(output)
    if _works_column_by_column(step):
        return [
            OutputOrigin(name, j, same_values(before.iloc[:, j], output.iloc[:, j]))
            for j, name in enumerate(names)
        ]
    copies = _copies(before, output, names)
    sources: list[int | None] = [None] * len(names)
    if len(copies) < len(names) and _is_users_code(step):
        sources = _single_sources(step, given, output)
    positions = {str(name): position for position, name in enumerate(before.columns)}
    origins = []
    for j, (name, source) in enumerate(zip(names, sources, strict=True)):
        if j in copies:
            origins.append(OutputOrigin(name, copies[j], is_copy=True))
        elif source is None and name is not None:
            # A step that carries tv forward within each region uses two inputs, but still calls it tv.
            origins.append(OutputOrigin(name, positions.get(name)))
        else:
            origins.append(OutputOrigin(name, source))
    return origins


def _is_users_code(step: Any) -> bool:
    return class_in("sklearn", step) in (None, "FunctionTransformer")


def _works_column_by_column(step: Any) -> bool:
    is_one_to_one = any(base.__name__ == "OneToOneFeatureMixin" for base in type(step).__mro__)
    return is_one_to_one or isinstance(getattr(step, "func", None), np.ufunc)


def _output_names(output: pd.DataFrame) -> list[str | None]:
    return [None if name == f"x{j}" else str(name) for j, name in enumerate(output.columns)]


def _copies(before: pd.DataFrame, output: pd.DataFrame, names: list[str | None]) -> dict[int, int]:
    """For each output that equals an input, that input. Of equal inputs, the one with its name is taken."""
    copies: dict[int, int] = {}
    unused = list(range(before.shape[1]))
    for j, name in enumerate(names):
        for position in sorted(unused, key=lambda k: before.columns[k] != name):
            if same_values(before.iloc[:, position], output.iloc[:, j]):
                copies[j] = position
                unused.remove(position)
                break
    return copies


def _single_sources(step: Any, given: Any, output: pd.DataFrame) -> list[int | None]:
    """For each column of `output`, the one column of `given` that it depends on. None if several or none.

    Shuffling each input in turn would take p runs of the step, and this takes 2·log₂(p). For each binary
    digit of the inputs' positions, it shuffles those with a 0 there, and then those with a 1. An output of
    one input changes in just one of each pair of runs, and those runs spell that input's position.
    """
    count = as_frame(given).shape[1]
    positions = np.arange(count)
    sources = np.zeros(output.shape[1], dtype=int)
    is_single = np.ones(output.shape[1], dtype=bool)
    for digit in range((count - 1).bit_length()):
        has_one = (positions >> digit) % 2 == 1
        try:
            by_zeros = _changed(step, _shuffled(given, positions[~has_one]), output)
            by_ones = _changed(step, _shuffled(given, positions[has_one]), output)
        except Exception:  # A step can be anyone's code, and may insist on sorted dates, say.
            return [None] * output.shape[1]
        is_single &= by_zeros != by_ones
        sources[by_ones] += 2**digit
        if not is_single.any():
            break
    is_single &= sources < count
    return [int(source) if single else None for source, single in zip(sources, is_single, strict=True)]


def _changed(step: Any, shuffled: Any, output: pd.DataFrame) -> Mask:
    """Which outputs differ. The step is copied, because it may keep state from one call to the next."""
    again = as_frame(copy.deepcopy(step).transform(shuffled))
    return np.array([not same_values(again.iloc[:, j], output.iloc[:, j]) for j in range(output.shape[1])])


def _shuffled(given: Any, columns: Indices) -> Any:
    """A frame or an array like `given`, with the rows of these columns in another order."""
    frame = as_frame(given).copy()
    order = np.random.default_rng(0).permutation(len(frame))
    for j in columns:
        frame.isetitem(j, frame.iloc[:, j].array.take(order))
    return frame if hasattr(given, "columns") else frame.to_numpy(copy=True)
