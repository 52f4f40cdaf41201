"""The simulated tables that `speed.py` times. Each has the outcome y, and inputs x0, x1 and so on."""

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

CHUNK_ROWS = 200_000
ROWS_A_UNIT = 10


def write(path, rows, inputs, study):
    """A chunk at a time, so that a table may be larger than memory."""
    rng = np.random.default_rng(1)
    slopes, writer = rng.normal(size=inputs) / inputs**0.5, None
    for start in range(0, rows, CHUNK_ROWS):
        numbers = np.arange(start, min(start + CHUNK_ROWS, rows))
        x = _inputs(rng, inputs, len(numbers), in_threes=study == "groups")
        columns = STUDIES[study](rng, slopes @ x, numbers)
        if study.startswith("skewed"):  # The model then has far rows, and lacks a curve, in every input.
            x = np.exp(x / 2)
        columns |= {f"x{k}": line for k, line in enumerate(x)}
        chunk = pa.table({name: _rounded(values) for name, values in columns.items()})
        open_writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
        writer = writer or open_writer(path, chunk.schema)
        writer.write_table(chunk)
    writer.close()


def _rounded(values):
    return values.round(5) if values.dtype == float else values


def _inputs(rng, inputs, rows, in_threes):
    """They share a common factor. The second nearly copies the first, or else all overlap in threes."""
    x = rng.normal(size=(inputs, rows)) + rng.normal(0, 0.5, rows)
    if in_threes:
        return np.repeat(x[: inputs // 3], 3, axis=0) + rng.normal(0, 0.15, x.shape)
    x[1] = x[0] + rng.normal(0, 0.02, rows)
    return x


def _measured(rng, signal, numbers):
    return {"y": signal + rng.normal(size=len(signal))}


def _events(rng, signal, numbers):
    return {"y": (signal > rng.logistic(size=len(signal))) * 1}


def _panel(rng, signal, numbers):
    unit, year = np.divmod(numbers, ROWS_A_UNIT)
    level = rng.normal(0, 0.5, unit[-1] + 1)[unit]
    return _measured(rng, signal + level, numbers) | {"unit": unit, "year": year}


def _survival(rng, signal, numbers):
    event, dropout = rng.exponential(400 * np.exp(-signal / 2)), rng.exponential(800, len(signal))
    return {"days": np.ceil(np.minimum(event, dropout)), "y": (event < dropout) * 1}


def _counts(rng, signal, numbers):
    return {"y": rng.negative_binomial(2, 2 / (2 + np.exp(1 + signal / 2)))}


def _ratings(rng, signal, numbers):
    return {"y": np.digitize(signal / 2 + rng.logistic(size=len(signal)), [-1.6, -0.5, 0.5, 1.6])}


def _survey(rng, signal, numbers):
    psu = numbers // 100
    level = rng.normal(0, 0.3, psu[-1] + 1)[psu]
    design = {"psu": psu, "stratum": psu // 20, "weight": rng.lognormal(0, 0.5, len(signal))}
    return _measured(rng, signal + level, numbers) | design


def _instrumented(rng, signal, numbers):
    z, hidden = rng.normal(size=(2, len(signal)))
    dose = z + hidden + rng.normal(size=len(signal))
    return _measured(rng, signal + dose / 2 + hidden, numbers) | {"dose": dose, "z": z}


def _events_in_units(rng, signal, numbers):
    unit = numbers // ROWS_A_UNIT
    return _events(rng, signal + rng.normal(0, 0.8, unit[-1] + 1)[unit], numbers) | {"unit": unit}


def _crossed(rng, signal, numbers):
    """Each subject and each item has its own level, and its own slope of `dose`."""
    dose, columns = rng.normal(size=len(signal)), {}
    for name, rows_a_group in (("subject", 20), ("item", 50)):
        count = len(signal) // rows_a_group
        group = columns[name] = rng.integers(count, size=len(signal))
        signal = signal + rng.normal(0, 0.6, count)[group] + rng.normal(0.2, 0.25, count)[group] * dose
    return _measured(rng, signal, numbers) | columns | {"dose": dose}


def _with_factors(count, levels, outcome=_events):
    def study(rng, signal, numbers):
        labels = np.array([f"level {k}" for k in range(levels)])
        factors = {f"f{k}": rng.choice(labels, len(signal)) for k in range(count)}
        return outcome(rng, signal, numbers) | factors

    return study


STUDIES = {
    "measured": _measured,
    "groups": _measured,
    "skewed": _measured,
    "events": _events,
    "skewed_events": _events,
    "panel": _panel,
    "survival": _survival,
    "counts": _counts,
    "ratings": _ratings,
    "survey": _survey,
    "instrumented": _instrumented,
    "events_in_units": _events_in_units,
    "factors": _with_factors(50, 10),
    "levels": _with_factors(1, 1_000),
    "survival_levels": _with_factors(1, 900, _survival),
    "crossed": _crossed,
}
