"""Keeps the shipped templates compiled between runs, where Python keeps this package's own bytecode.

Compiling them takes longer than all the rest of a small report's HTML.
"""

import contextlib
import hashlib
import sys
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """For the environment that the module at `source` sets up.

    Jinja checks each template's text. Its version and its settings also shape the code, so they are in
    the files' names.
    """

    def __init__(self, source: str) -> None:
        settings = hashlib.sha256(jinja2.__version__.encode() + Path(source).read_bytes()).hexdigest()[:12]
        super().__init__(str(Path(cache_from_source(source)).parent), f"template-%s-{settings}.pyc")

    def load_bytecode(self, bucket: Bucket) -> None:
        """A file that cannot be read only costs time."""
        with contextlib.suppress(OSError, EOFError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        """As with Python's own cache, a read-only folder is no fault."""
        if not sys.dont_write_bytecode:
            with contextlib.suppress(OSError):
                super().dump_bytecode(bucket)
