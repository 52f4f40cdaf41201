"""The command line. It imports no numeric library until there is work to do."""

import gc
import io
import os
import signal
import sys
import traceback

import click

from reportgen.cli.commands import app
from reportgen.errors import ReportgenError

BAD_INPUT, INTERNAL_ERROR, INTERRUPTED = 2, 70, 130


def main() -> None:
    # Imports make most of a short run's objects, and collecting among them is wasted time.
    gc.set_threshold(200_000, 20, 100)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts and spilled rows are removed.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        if not (
            os.environ.get("SOURCE_DATE_EPOCH") or "0"
        ).isdigit():  # NumPy would fail on it while importing.
            raise ReportgenError(
                "SOURCE_DATE_EPOCH must be whole seconds since 1970. Correct it, or unset it."
            )
        app.main(prog_name="reportgen", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(BAD_INPUT)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except ReportgenError as error:
        _refuse(str(error))
    except MemoryError:
        _refuse("There is not enough memory for this audit. Use fewer columns, or a larger machine.")
    except OSError as error:
        _refuse(f"{error.strerror or error}. Check the disk and the output, and run it again.")
    except Exception:  # Exit status 1 would read as a failed gate.
        traceback.print_exc()
        sys.exit(INTERNAL_ERROR)
    finally:
        gc.freeze()


def _refuse(message: str) -> None:
    from reportgen.wording.printable import printable_text

    print(f"Error: {printable_text(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)
