import numpy as np
import pytest

from reportgen.inputs.tables import limits, open_table
from reportgen.inputs.tables.base import Labels, Reading, Role, Wanted


class Read:
    """What a table gave, as plain lists in which None is missing."""

    def __init__(self, table, wanted, optional):
        roles = wanted or dict.fromkeys(table.names, Role.EITHER)
        self.data = table.read({name: Wanted(name, role, name in optional) for name, role in roles.items()})
        self.notes = " ".join(self.data.notes)
        self.kinds = {name: column.kind for name, column in self.data.columns.items()}
        self.values = {name: [] for name in self.kinds}
        for part in self.data.parts:
            for name, values in part.load().items():
                if isinstance(values, Labels):
                    assert values.codes.dtype == np.int32
                    self.values[name] += [values.levels[code] if code >= 0 else None for code in values.codes]
                else:
                    assert values.dtype == np.float64
                    self.values[name] += [None if value != value else value for value in values.tolist()]

    def __getitem__(self, name):
        return self.values[name]


@pytest.fixture(scope="session")
def read():
    def read(source, wanted=None, optional=(), **options):
        table = source if hasattr(source, "choose_inputs") else open_table(source, Reading(**options))
        return Read(table, wanted, optional)

    return read


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.fixture
def small_parts(monkeypatch):
    """A few thousand rows then stream as millions do."""
    monkeypatch.setattr(limits, "PART_BYTES", 4096)
    monkeypatch.setattr(limits, "CACHE_BYTES", 10_000)
