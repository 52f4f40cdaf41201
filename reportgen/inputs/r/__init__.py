"""Reads the files in which R saves objects: .rds and .RData. R is not needed, and no code is run.

| module | job |
|---|---|
| `files` | opens a file, and lists the objects in it |
| `serialisation`, `codes` | turn its bytes into values, within limits |
| `values` | one R value, as inert data |
| `language` | writes a call as R prints it |
| `frames` | a data frame as pandas columns |

This module imports nothing heavy, because the command line asks it about a file's name.
"""

import os
from pathlib import Path
from typing import TypeGuard

SUFFIXES = (".rds", ".rdata", ".rda")


def is_r_file(source: object) -> TypeGuard[str | os.PathLike[str]]:
    """Whether this is the path of a file that R saved, by its name."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in SUFFIXES
