"""The arguments of ``design``, on a SIMULATED laboratory."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

from answering import command, lab
from concrete_bench import open_study
from concrete_bench.cli import execute
from designing import laboratory
from helpers import BARE, cli, refused

pytestmark = pytest.mark.usefixtures("here")
OWN_DATA_SET = """
import pandas as pd
import concrete_bench as cb

class Own(cb.Dataset):
    name = "own"
    def load(self):
        table = pd.read_csv("own.csv")
        return cb.Data(table.drop(columns="compressive"), table["compressive"], origin="simulated")
"""


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("--at-most cement", "not_a_pair"),
        ("--at-most cement=300 --at-most cement=400", "named_twice"),
        ("--trials 2 --with-tested", "needs_setting"),
        ("-o mixes.docx", "output_type"),
        ("-o mixes.csv", "output_exists"),
        ("--candidates mixes.csv -o ./mixes.csv --force", "output_is_input"),
    ],
)
def test_a_mistake_in_the_arguments_harms_no_file(arguments, code):
    Path("mixes.csv").write_text("a week's work")
    with refused(code):
        execute(["design", "best", "--strength", "30", *arguments.split()])
    assert Path("mixes.csv").read_text() == "a week's work"


@pytest.mark.slow
def test_candidates_saved_with_decimal_commas_give_the_mix_that_python_gives():
    lab(laboratory())
    candidates = laboratory(30, seed=1).drop(columns="compressive").head(30)
    candidates.to_csv("mixes.csv", index=False, sep=";", decimal=",")
    command("design", "best", "--strength", "30", "--candidates", "mixes.csv", "-o", "out.csv")
    expected = open_study().design(strength=30, candidates=candidates).recommended
    chosen = pd.read_csv("out.csv").iloc[0]
    assert chosen["cement"] == expected["cement"]
    assert chosen["cement"] in candidates["cement"].tolist()


@pytest.mark.slow
def test_the_advised_run_has_the_same_folder_and_plugin_files(here):
    laboratory().to_csv("own.csv", index=False)
    Path("my data.py").write_text(OWN_DATA_SET)
    plugins = ["--plugins", "my data.py"]
    cli(here, "run", "dataset=own", "validator=kfold", "output_dir=other", *BARE, *plugins)
    options = ["--strength", "30", "--output-dir", "other", *plugins]
    advised = cli(here, "design", "linear", *options, code=1).partition("concrete-bench ")[2]
    cli(here, *shlex.split(advised), *BARE)
    assert "own-simulated-monotone-by_mix" in cli(here, "design", "best", *options)
