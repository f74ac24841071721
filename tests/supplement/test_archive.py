"""Supplements of real studies, unpacked elsewhere and run by their own instructions."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import concrete_bench as cb
from helpers import BARE, ROOT, cli, install
from supplementing import every_file, fit_again_and_check, laboratory, readme, steps, unpacked

pytestmark = pytest.mark.slow

QUICK = {"report": False, "figures": False, "quiet": True}
TABLE, ODD = "强度 ${x} 2024.xlsx", "Fibre ${oc.env:HOME}, 'a'"
MINE = '''
from dataclasses import dataclass
from pathlib import Path

from concrete_bench import Model


@dataclass(frozen=True)
class Mine(Model):
    """Ridge regression, with its penalty from two files."""

    name = "mine"
    factor_file: str = ""
    remark: str = ""

    def build(self, seed):
        from sklearn.linear_model import Ridge

        from concrete_bench.estimators import Encoded

        alpha = float(Path(__file__).with_name("alpha.txt").read_text())
        return Encoded(Ridge(alpha * float(Path(self.factor_file).read_text())))
'''
THEIRS = '''
from concrete_bench import Model, hookimpl


class Mean(Model):
    """The mean."""

    name = "their_mean"

    def build(self, seed):
        from sklearn.dummy import DummyRegressor

        return DummyRegressor()


@hookimpl
def concrete_bench_plugins():
    return [Mean]
'''


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """A study with its table outside the working folder, own configs, and a file of plugins."""
    top = tmp_path_factory.mktemp("ana")
    (work := top / "my paper").mkdir()
    table = laboratory()
    table[ODD] = table["Cement (kg/m3)"] % 7
    table.to_excel(top / TABLE, index=False)
    laboratory(5, seed=1).assign(**{ODD: np.repeat(range(5), 3)}).to_csv(
        work / "site.csv", index=False
    )
    laboratory(seed=2).to_csv(work / "old.csv", index=False)
    for name, file in (("lab", top / TABLE), ("site", "site.csv"), ("old", "old.csv")):
        kind = ["--column", f"{ODD}=property"] if name != "old" else []
        cli(work, "import", file, "--name", name, "--yes", *kind)
    (work / "conf/config.yaml").write_text("defaults: [{dataset: lab}]\nseed: 4\n")
    (work / "mine.py").write_text(MINE)
    (work / "alpha.txt").write_text("30")
    (top / "factor.txt").write_text("2")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(work)
        few, tuned = {"validator.folds": 3, **QUICK}, {"tuning": "quick", "tuning.trials": 3}
        fixed = {"model": {"m5p": {"pruning": True}}}
        cb.run_study(model=["abrams", "m5p"], repeats=2, options=fixed, **tuned, **few)
        cb.run_study(model="linear", drop=[ODD], intervals=True, **few)
        cb.run_study(validator="external", **{"validator.dataset": "site"}, **QUICK)
        files = [str(top / "factor.txt"), str(top / "absent.txt")]
        own = {"model.factor_file": files, "model.remark": "${seed} 1e3"}
        assert len(cb.run_study(model="mine", plugins=["mine.py"], **own, **few).failures) == 1
        cb.run_study("old", **few)
    laboratory(seed=3).to_csv(work / "old.csv", index=False)
    said = cli(work, "supplement", "--plugins", "mine.py", "--no-figures")
    return work, said


def test_it_installs_and_gives_the_same_scores_by_its_own_steps(author, tmp_path):
    reader = unpacked(author[0] / "supplement.zip", tmp_path / "reader")
    make, pip, *commands = steps(reader)
    subprocess.run([sys.executable, *make[1:]], cwd=reader, check=True)
    # The libraries are borrowed, so pip only checks their pins. Our own code is not in reach.
    (site,) = reader.glob(".venv/lib/*/site-packages")
    # Under any other name, a run's key would follow their source as it does a user's.
    (borrowed := tmp_path / "site-packages").mkdir()
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if "concrete_bench" not in library.name:
            (borrowed / library.name).symlink_to(library)
    (site / "borrowed.pth").write_text(str(borrowed))
    subprocess.run([*pip[:4], "--no-index", *pip[4:]], cwd=reader, check=True)
    code = "import concrete_bench.conf as c, concrete_bench_standard as s; print(c, s)"
    places = subprocess.check_output([pip[0], "-c", code], cwd=reader, text=True)
    assert places.count(str(site)) == 2
    assert len(commands) == 2
    subprocess.run([*commands[0], *BARE], cwd=reader, check=True)
    said = subprocess.check_output(commands[1], cwd=reader, text=True)
    assert "7 of 7 run(s) gave the same scores" in said
    assert len(list(reader.glob("results/runs/*"))) == 7
    again = [pd.read_csv(path) for path in reader.glob("results/runs/*/predictions.csv")]
    rmses = [((p["observed"] - p["predicted"]) ** 2).mean() ** 0.5 for p in again]
    promised = pd.read_csv(reader / "scores.csv")
    assert sorted(rmses) == pytest.approx(sorted(promised["test_rmse"]))

    promised.loc[0, "test_rmse"] *= 1.1
    promised.loc[1, "test_mae"] *= 1.001
    promised.loc[2, "settings_hash"] = "s0"
    promised.to_csv(reader / "scores.csv", index=False)
    verdicts = [line[:9].strip() for line in cli(reader, *commands[1][1:], code=1).splitlines()]
    assert verdicts[:4] == ["DIFFERENT", "close", "NOT RUN", "same"]

    # The installed wheel packs the same code as the checkout did.
    again = [commands[0][0], "supplement", "--no-figures", "--plugins", "mine.py"]
    subprocess.run(again, cwd=reader, check=True)
    (wheel,) = reader.glob("code/*.whl")
    with zipfile.ZipFile(reader / "supplement.zip") as second:
        assert second.read(f"code/{wheel.name}") == wheel.read_bytes()


def test_nothing_private_or_stale_is_packed(author):
    work, said = author
    files = dict(every_file(work / "supplement.zip"))
    for secret in (str(work.parent), str(ROOT), sys.prefix, "pip install concrete-bench"):
        assert [name for name, content in files.items() if secret.encode() in content] == []
    assert b"absent.txt" in files["report/index.html"], "the failure's cause named a folder"
    assert not [name for name in files if "/old" in name], "its run is superseded"
    assert sum(name.startswith("predictions/") for name in files) == 7
    assert files[f"data/lab/{TABLE}"] == (work.parent / TABLE).read_bytes()
    assert f"The WHOLE of {TABLE} is in the archive" in said
    assert "mine.py, files/1/factor.txt, alpha.txt" in said
    assert "other code" not in said


@pytest.mark.parametrize(("run", "seed"), [("lab-abrams", 0), ("lab-linear-external", 1)])
def test_predictions_name_the_lines_of_the_file(author, tmp_path, run, seed):
    reader = unpacked(author[0] / "supplement.zip", tmp_path)
    found = pd.read_csv(next(reader.glob(f"predictions/{run}*")))
    rows = laboratory(5 if seed else 14, seed).iloc[found["line"] - 2]
    assert found["mix"].tolist() == rows["Mix ID"].tolist()
    assert found["observed"].tolist() == rows["Compressive strength (MPa)"].tolist()


def test_mistakes_get_one_message_and_harm_no_file(author, tmp_path):
    work, other = author[0], tmp_path / "thesis.zip"
    with zipfile.ZipFile(other, "w") as file:
        file.writestr("thesis.docx", "years of work")
    before = other.read_bytes()
    assert "not a supplement" in cli(work, "supplement", "-o", other, code=1)
    assert other.read_bytes() == before
    assert ".zip file" in cli(work, "supplement", "-o", "site.csv", code=1)
    assert "--plugins mine.py" in cli(work, "supplement", code=1)
    assert "no scores.csv here" in cli(work, "supplement", "--check", code=1)
    (tmp_path / "scores.csv").write_text("run;rmse\n")
    assert "Unpack it again" in cli(tmp_path, "supplement", "--check", code=1)
    (tmp_path / "results/state").mkdir(parents=True)
    assert "no current, finished run" in cli(tmp_path, "supplement", code=1)


def test_downloaded_rows_are_referred_to_and_simulated_ones_marked(here, public_data):
    slump = cb.load_dataset("slump")
    sets = ["slump", "bagasse_simulated", replace(slump.take(np.arange(60)), name="picked")]
    study = cb.run_study(sets, validator="holdout", **QUICK)
    reader = unpacked(study.supplement(figures=False).path, here / "reader")
    assert [path.name for path in reader.glob("data/*/*") if "simulated" not in str(path)] == [
        "slump.yaml"
    ]
    for path in reader.glob("predictions/*"):
        table, is_simulated = pd.read_csv(path), "simulated" in path.name
        assert ("observed" in table) == is_simulated == (set(table["origin"]) == {"simulated"})
    text = readme(reader)
    assert all(part in text for part in ("https://", "9da600e23a29", slump.citation, "CC BY 4.0"))
    assert "MPa SIMULATED" in text
    assert "SIMULATED" in next(reader.glob("calculators/bagasse*")).read_text("utf-8")
    said = fit_again_and_check(reader)
    assert "2 of 3 run(s) gave the same" in said and "left out  picked" in said


def test_rows_from_python_are_packed_and_a_pipeline_is_said_to_be_missing(here, yeh):
    own = cb.Data(yeh.X[:120], yeh.y[:120] + 1, name="notebook")
    yeh.X.join(yeh.y)[500:540].to_csv("site.csv", index=False)
    cli(here, "import", "site.csv", "--yes")
    cb.run_study(own, validator="external", **{"validator.dataset": "site"}, **QUICK)
    study = cb.run_study(own, ["linear", make_pipeline(StandardScaler(), Ridge(50))], **QUICK)
    study.supplement(figures=False)
    supplement = cb.open_study().supplement(figures=False)
    assert any("CANNOT" in note and "ridge" in note for note in supplement.notes)
    reader = unpacked(supplement.path, here / "reader")
    assert "CANNOT be fitted again" in readme(reader)
    rows = pd.read_csv(reader / "data/notebook/rows.csv")
    assert rows["compressive (MPa)"].tolist() == pytest.approx(own.y.tolist())
    assert "2 of 3 run(s) gave the same" in fit_again_and_check(reader)


def test_an_installed_plugin_travels_as_a_wheel_and_changed_code_is_named(tmp_path):
    (work := tmp_path / "work").mkdir()
    install(work, "theirs", THEIRS)
    install(work, "unused", THEIRS.replace("their_mean", "unused_mean"))
    check = "@cb.hookimpl\ndef concrete_bench_after_fold():\n    return {'is_odd': False}\n"
    install(work, "checker", f"import concrete_bench as cb\n{check}")
    loader = "@cb.hookimpl\ndef concrete_bench_after_load(data):\n    return data\n"
    install(work, "loader", f"import concrete_bench as cb\n{loader}")
    cli(work, "run", "model=their_mean", "validator=holdout", *BARE)
    (work / "site/theirs.py").write_text(THEIRS + "\nLATER = 1\n")
    said = cli(work, "supplement", "--no-figures")
    assert "The package theirs is in the archive" in said and "Run them again" in said
    reader = unpacked(work / "supplement.zip", tmp_path / "reader")
    shutil.rmtree(work)
    requirements = (reader / "requirements.txt").read_text()
    assert "checker" in requirements and "loader" in requirements and "unused" not in requirements
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--target", reader / "site"]
    subprocess.run([*pip, *reader.glob("code/theirs*"), *reader.glob("code/checker*")], check=True)
    assert "1 of 1 run(s) gave the same" in fit_again_and_check(reader)
