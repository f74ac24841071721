"""Write an installable package that holds one data set, to share or to keep in version control."""

from __future__ import annotations

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from concrete_bench.cli.import_file import add_table_arguments
from concrete_bench.core.files import rename
from concrete_bench.core.interfaces import DATASET_FOLDER, Dataset
from concrete_bench.core.registry import check_name, registry
from concrete_bench.errors import UserError
from concrete_bench.importer.card_dataset import own_card

_TEMPLATES = Path(__file__).with_name("templates")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``new-plugin`` to its parser."""
    parser.add_argument("name", metavar="NAME", help="of the data set and of the new folder")
    parser.add_argument(
        "--from",
        dest="file",
        type=Path,
        metavar="FILE",
        help="the table to package (default: the imported data set NAME, else a simulated example)",
    )
    add_table_arguments(parser)


def execute(options: Namespace) -> int:
    """Write the package from the templates, with the data set's table and card."""
    from concrete_bench.cli.interview import build_card
    from concrete_bench.importer.card import read_card
    from concrete_bench.importer.load import locate

    name, folder, imported = options.name, Path(options.name), own_card(options.name)
    check_name(name, "data set")
    if folder.exists():
        raise UserError(
            f"{folder} exists already. Choose another name, or move it away.", code="folder_exists"
        )
    if name in registry().names(Dataset) and not imported.exists():
        raise UserError(
            f"An installed data set is called '{name}'. Choose another name.", code="name_taken"
        )
    if options.file is None and imported.exists():
        card = read_card(imported)
        file = locate(card, DATASET_FOLDER)
    else:
        options.simulated |= options.file is None
        file = options.file or _TEMPLATES / "example.csv"
        card = build_card(file, options)
    package = f"concrete_bench_data_{name.lower().replace('-', '_')}"
    card = card.model_copy(update={"file": f"data{file.suffix.lower()}", "url": "", "sha256": ""})
    with TemporaryDirectory(dir=".") as staging:
        draft = Path(staging, name)
        for template, path in (
            ("pyproject.toml.in", draft / "pyproject.toml"),
            ("README.md.in", draft / "README.md"),
            ("plugin.py.in", draft / package / "__init__.py"),
            ("test.py.in", draft / "tests" / "test_contract.py"),
        ):
            text = Template((_TEMPLATES / template).read_text("utf-8"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.substitute(name=name, package=package), encoding="utf-8")
        (draft / package / "card.yaml").write_text(card.to_yaml(), encoding="utf-8")
        shutil.copyfile(file, draft / package / card.file)
        rename(draft, folder)
    print(f"\nWrote {folder}/. Put the licence and citation in {folder / package}/card.yaml, then:")
    print(f"  pip install ./{folder}")
    if imported.exists():
        print(f"Once it is installed, delete {imported}: two data sets cannot share a name.")
    return 0
