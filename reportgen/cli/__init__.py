"""The command line. It imports no numeric library until there is work to do."""

import gc
import signal
import sys

import click

from reportgen.cli.commands import app
from reportgen.errors import ReportgenError

BAD_INPUT, INTERRUPTED = 2, 130


def main() -> None:
    # Imports make most of a short run's objects, and collecting among them is wasted time.
    gc.set_threshold(200_000, 20, 100)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts and spilled rows are removed.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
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
    finally:
        gc.freeze()


def _refuse(message: str) -> None:
    from reportgen.wording.printable import printable_text

    print(f"Error: {printable_text(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)
