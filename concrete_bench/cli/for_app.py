"""Run a command as a child process of the app, writing its progress to a file.

The arguments are the app's process id, the progress file, and then the command's own. The process
exits when the app does.
"""

import sys
from contextlib import suppress
from pathlib import Path

from concrete_bench.app.jobs import ProgressFile
from concrete_bench.cli import execute
from concrete_bench.core.files import os_error_text
from concrete_bench.core.processes import exit_with
from concrete_bench.errors import UserError
from concrete_bench.notes import Note


def main(app_pid: str, progress_file: str, *arguments: str) -> int:
    """Run the command, record any error in the progress file, and return the exit code."""
    exit_with(int(app_pid))
    progress = ProgressFile(Path(progress_file))
    with suppress(KeyboardInterrupt):
        try:
            return execute(arguments, progress)
        except UserError as error:
            progress.add_error(error.note)
        except OSError as error:
            progress.add_error(Note(os_error_text(error), "os_error"))
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
