"""A laboratory's folder, with quick runs and the command in the test's own process.

The tables in ``samples/answers`` hold invented numbers, or rows of Yeh's data (see the README).
"""

import shutil
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

from concrete_bench.cli import main
from helpers import SAMPLES
from planning import fitted

CASES = SAMPLES / "answers"


def command(*arguments, code=0):
    printed = StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        returned = main(list(map(str, arguments)))
    assert returned == code, printed.getvalue()
    return printed.getvalue()


def save_as_lab(table):
    """Take the name of a case, or a DataFrame."""
    if isinstance(table, str):
        shutil.copyfile(CASES / f"{table}.csv", "lab.csv")
    else:
        table.to_csv("lab.csv", index=False)


def fit_lab(models="abrams", more=""):
    return fitted(f"dataset=lab model={models} validator.folds=2 {more}")


def lab(table="lab", models="abrams", more=""):
    save_as_lab(table)
    command("import", "lab.csv", "--yes")
    return fit_lab(models, more)
