"""Write an installable package that holds a data set, a model, a metric or a validator."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from concrete_bench.cli.import_file import add_table_arguments
from concrete_bench.core.files import rename
from concrete_bench.core.interfaces import DATASET_FOLDER, Dataset, Metric, Model, Plugin, Validator
from concrete_bench.core.registry import check_name, registry
from concrete_bench.errors import UserError
from concrete_bench.importer.card_dataset import own_card

_TEMPLATES = Path(__file__).with_name("templates")
#: Each kind of plugin, with what the package and its README call it.
_KINDS = {
    "dataset": (Dataset, "data set"),
    "model": (Model, "model"),
    "metric": (Metric, "metric"),
    "validator": (Validator, "validator"),
}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``new-plugin`` to its parser."""
    parser.add_argument("name", metavar="NAME", help="of the plugin and of the new folder")
    parser.add_argument("--kind", choices=_KINDS, default="dataset", help="default: dataset")
    parser.add_argument(
        "--from",
        dest="file",
        type=Path,
        metavar="FILE",
        help="the table to package (default: the imported data set NAME, else a simulated example)",
    )
    add_table_arguments(parser)


def execute(options: Namespace) -> int:
    """Write the package from the templates. That of a data set gets its table and its card."""
    name, folder, (kind, noun) = options.name, Path(options.name), _KINDS[options.kind]
    is_imported = kind is Dataset and own_card(name).exists()
    check_name(name, noun)
    if folder.exists():
        raise UserError(
            f"{folder} exists already. Choose another name, or move it away.", code="folder_exists"
        )
    if (kind.kind, name) in registry().entries and not is_imported:
        raise UserError(
            f"An installed {noun} is called '{name}'. Choose another name.", code="name_taken"
        )
    if kind is not Dataset and options.file is not None:
        raise UserError(f"--from takes a data set's table, and a {noun} has none.", code="no_table")
    files = _table_and_card(options, is_imported) if kind is Dataset else {}
    infix = "data" if kind is Dataset else kind.kind
    package = f"concrete_bench_{infix}_{name.lower().replace('-', '_')}"
    words = {"name": name, "package": package, "noun": noun, "cls": _class_name(name, kind)}
    words["setting"] = f'"metrics=[rmse,{name}]"' if kind is Metric else f"{kind.kind}={name}"
    with TemporaryDirectory(dir=".") as staging:
        draft = Path(staging, name)
        for template, path in (
            ("pyproject.toml.in", draft / "pyproject.toml"),
            ("README.md.in", draft / "README.md"),
            (f"{kind.kind}.py.in", draft / package / "__init__.py"),
            ("test.py.in", draft / "tests" / "test_contract.py"),
        ):
            text = Template((_TEMPLATES / template).read_text("utf-8"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.substitute(words), encoding="utf-8")
        for file_name, content in files.items():
            (draft / package / file_name).write_bytes(content)
        rename(draft, folder)
    if kind is Dataset:
        print(
            f"\nWrote {folder}/. Put its licence and source in {folder / package}/card.yaml, then:"
        )
        print(f"  pip install ./{folder}")
    else:
        print(f"Wrote {folder}/. Write your {noun} in {folder / package}/__init__.py, then:")
        print(f"  pip install -e ./{folder} pytest\n  pytest {folder}")
        print(f"  concrete-bench run {words['setting']}")
    if is_imported:
        print(f"Once it is installed, delete {own_card(name)}: two data sets cannot share a name.")
    return 0


def _class_name(name: str, kind: type[Plugin]) -> str:
    """Return a name in CamelCase, with its kind after it so that it hides no other name."""
    return re.sub("[_-]", "", name.title()) + ("Data" if kind is Dataset else kind.__name__)


def _table_and_card(options: Namespace, is_imported: bool) -> dict[str, bytes]:
    """Return the contents of a data set's table and card, by their names in the package."""
    from concrete_bench.cli.interview import build_card
    from concrete_bench.importer.card import read_card
    from concrete_bench.importer.load import locate

    if options.file is None and is_imported:
        card = read_card(own_card(options.name))
        file = locate(card, DATASET_FOLDER)
    else:
        options.simulated |= options.file is None
        file = options.file or _TEMPLATES / "example.csv"
        card = build_card(file, options)
    card = card.model_copy(update={"file": f"data{file.suffix.lower()}", "url": "", "sha256": ""})
    return {card.file: file.read_bytes(), "card.yaml": card.to_yaml().encode()}
