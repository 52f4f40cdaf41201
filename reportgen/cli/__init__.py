"""The command line. It imports no numeric library until there is work to do."""

import io
import os
import re
import signal
import sys
import traceback

import click

from reportgen.cli.commands import app
from reportgen.cli.console import ExitStatus, show_error
from reportgen.errors import ReportgenError
from reportgen.tuning import stop_collecting, tune_for_one_run


def main() -> None:
    """Runs the command in `sys.argv`, and exits with its status."""
    tune_for_one_run()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts and spilled rows are removed.
    status = _run()
    stop_collecting()
    sys.exit(status)


def _run() -> int:
    """Python's own status for an error is 1, which here would read as a failed gate. So none escapes."""
    try:
        _check_source_date()
        # On Windows, click would expand the ~ and the * of a formula as if it were a path.
        return app.main(prog_name="reportgen", standalone_mode=False, windows_expand_args=False)
    except SystemExit as stop:  # click exits by itself for shell completion, and on a closed pipe.
        return ExitStatus.CLOSED_PIPE if stop.code else ExitStatus.DONE
    except click.Abort:
        return ExitStatus.INTERRUPTED
    except click.ClickException as error:
        message = io.StringIO()
        error.show(message)
        show_error(message.getvalue().rstrip())
        return ExitStatus.BAD_INPUT
    except ReportgenError as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("There is not enough memory for this audit. Use fewer columns, or a larger machine.")
    except OSError as error:
        return _refuse(f"{error.strerror or error}. Check the disk and the output, and run it again.")
    except Exception:
        show_error(traceback.format_exc().rstrip())
        return ExitStatus.INTERNAL_ERROR


def _check_source_date() -> None:
    """NumPy would fail on a bad value while it is imported."""
    if not re.fullmatch("[0-9]*", os.environ.get("SOURCE_DATE_EPOCH", "")):
        raise ReportgenError("SOURCE_DATE_EPOCH must be whole seconds since 1970. Correct it, or unset it.")


def _refuse(message: str) -> ExitStatus:
    from reportgen.wording.printable import printable_text

    show_error(f"Error: {printable_text(message)}")
    return ExitStatus.BAD_INPUT
