"""Bind each run to its data and code, and find out which still need fitting."""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from concrete_bench.concrete.words import words_of
from concrete_bench.core.data.borrowing import with_borrowed_rows
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import check_splits, digest_splits
from concrete_bench.core.ensemble import model_names_in
from concrete_bench.core.evaluation.specification import PluginChoice, RunSpecification, digest
from concrete_bench.core.files import relative_path, replacing
from concrete_bench.core.interfaces import Model, Validator
from concrete_bench.core.registry import load_dataset, load_lender, registry
from concrete_bench.core.store.files_read import content_digest, place_digest
from concrete_bench.core.store.keys import CodeFingerprint, model_code
from concrete_bench.core.store.requests import ComposedRun, RunRequest, StudySettings
from concrete_bench.core.store.result import Result, RunRecord
from concrete_bench.core.store.store import Store
from concrete_bench.errors import UserError, cause_of, unknown_name
from concrete_bench.notes import Note


@dataclass
class Plan:
    """The runs of a sweep: all that are requested, those to fit, and those that cannot start."""

    #: Every run's request, by the run's name, in the order of the sweep.
    requests: dict[str, RunRequest] = field(default_factory=dict)
    #: The data of each run that is still to be fitted.
    pending: dict[str, Data] = field(default_factory=dict)
    #: The files of code that are hashed in each pending run's key.
    hashed_files: dict[str, frozenset[str]] = field(default_factory=dict)
    #: Why each run that cannot even start is refused.
    refused: dict[str, Note] = field(default_factory=dict)
    #: Why a model's code could not be hashed, by the model's name.
    unhashed: dict[str, str] = field(default_factory=dict)

    def stage_data(self, store: Store) -> dict[str, Path]:
        """Save each pending run's data set once, and return its file by the run's name.

        Jobs then need no download, and no later edit can reach them.
        """
        files: dict[Data, Path] = {}
        for data in set(self.pending.values()):
            contents = [rows.to_parquet() for rows in (data, data.borrowed) if rows is not None]
            # Named by its content, so that one file serves every command.
            files[data] = store.staged_data(hashlib.sha256(b"".join(contents)).hexdigest()[:16])
            paths = files[data], store.staged_borrowed_rows(files[data])
            for path, content in zip(paths, contents, strict=False):
                with replacing(path) as draft:
                    draft.write_bytes(content)
        return {name: files[data] for name, data in self.pending.items()}


def make_plan(runs: Sequence[ComposedRun], store: Store, settings: StudySettings) -> Plan:
    """Load each run's data, work out its key, and look for a stored result to reuse."""
    plan, loader = Plan(), _DataLoader()
    for run in runs:
        data, splits_digest, pool_digests, cause = None, "", dict[str, str](), Note("")
        try:
            data, splits_digest, pool_digests = loader.load(run.spec)
            run = run.model_copy(update={"spec": _checked_against(run.spec, data)})
        except UserError as error:
            cause = cause_of(error)
        code = model_code(registry(), run.spec)
        if code.doubt:
            plan.unhashed[run.spec.model.name] = code.doubt
        rows: tuple[str, ...] = (data.digest, data.description_digest) if data else ()
        if data and data.borrowed is not None:
            rows += (data.borrowed.digest, data.borrowed.file_digest, *pool_digests.values())
        key = digest(run.spec.digest, *rows, splits_digest, code.digest)
        key, result = _latest_attempt(
            key, partial(_run_name, run.spec, data), code, store, settings
        )
        request = _request_of(run, data, pool_digests, key, code, store, settings.mlflow_experiment)
        if run.spec.searched:
            trials_key = digest(run.spec.trials_digest, *rows, splits_digest, code.digest)
            request = request.model_copy(update={"trials_key": trials_key})
        plan.requests[request.name] = request
        if data is None or cause:
            plan.refused[request.name] = cause
        elif result is None:
            plan.pending[request.name] = data
            plan.hashed_files[request.name] = code.files
        else:
            with suppress(OSError):
                result.files.restore_copies()
    _check_can_start(plan)
    return plan


def _latest_attempt(
    key: str,
    name: Callable[[str], str],
    code: CodeFingerprint,
    store: Store,
    settings: StudySettings,
) -> tuple[str, Result | None]:
    """Return a run's key, and its result if that can be reused.

    A stored result is never replaced. One that must be fitted again leads to a further key.
    """
    while result := store.result(name(key)):
        record, again = result.record, digest(key, "again")
        has_more_time = (settings.time_limit or math.inf) > (record.cut_short_at or math.inf)
        is_unwanted = settings.refit or settings.debug or record.is_debugged or has_more_time
        # Which files a model reads is known only from a run.
        if change := _change_in_files(record, code):
            key = digest(key, change)
        elif is_unwanted or store.result(name(again)):
            key = again
        else:
            break
    return key, result


def _check_can_start(plan: Plan) -> None:
    """Raise UserError if no run can start, or if one cannot whose validator needs every run."""
    causes = list(dict.fromkeys(plan.refused.values()))
    validators = {plan.requests[name].spec.validator.name for name in plan.refused}
    needy = [name for name in validators if registry().find(Validator, name).needs_every_run]
    if needy or len(plan.refused) == len(plan.requests):
        opening = [f"Nothing was fitted, as {name} needs every one of its runs." for name in needy]
        raise UserError(
            "\n".join([*opening, *(cause.message for cause in causes)]),
            *(remedy for cause in causes for remedy in cause.remedies),
            code=causes[0].code,
            lines=causes[0].lines,
        )


@dataclass
class _DataLoader:
    """Loads each data set, and tries each way of splitting it, once."""

    loaded: dict[str, Data | UserError] = field(default_factory=dict)
    split: dict[str, tuple[Data, str, dict[str, str]] | UserError] = field(default_factory=dict)

    def load(self, spec: RunSpecification) -> tuple[Data, str, dict[str, str]]:
        """Return a run's rows, a hash of their splits and groups, and each pooled table's hash."""
        key = spec.model_dump_json(include={"dataset", "validator", "pool"})
        if key not in self.split:
            try:
                rows = self._rows(spec.dataset)
                validator = registry().create(
                    Validator, spec.validator.name, **spec.validator.options
                )
                data = validator.extend(rows)
                lenders = {name: load_lender(name, rows) for name in spec.pool}
                if lenders:
                    data = with_borrowed_rows(data, list(lenders.values()))
                check_splits(splits := validator.split(data), data)
                digests = {name: lender.digest for name, lender in lenders.items()}
                self.split[key] = data, digest_splits(splits, validator.groups(data)), digests
            except (Exception, SystemExit) as error:
                self.split[key] = UserError(cause_of(error).after(f"{spec.dataset.name}: "))
        if isinstance(found := self.split[key], UserError):
            raise found
        return found

    def _rows(self, dataset: PluginChoice) -> Data:
        """Return a data set's rows, or raise its error.

        Errors are cached too, so that each repeat does not wait for a download that has timed out.
        """
        if (source := dataset.model_dump_json()) not in self.loaded:
            try:
                self.loaded[source] = load_dataset(dataset.name, **dataset.options)
            except UserError as error:
                self.loaded[source] = error
        if isinstance(found := self.loaded[source], UserError):
            raise found
        return found


def _checked_against(spec: RunSpecification, data: Data) -> RunSpecification:
    """Check a specification against its data, and spell its dropped inputs as the data does."""
    for name in model_names_in(spec.model.name, spec.model.options):
        if objection := registry().find(Model, name).objection(data):
            able = sorted(m.name for m in registry().every(Model) if not m.objection(data))
            raise UserError(
                f"{name} {objection}. These models can be used: {', '.join(able)}.",
                code="unsuitable_model",
            )
    dropped = set()
    for name in spec.drop:
        # Hydra's grammar would need quotes around many a column's real name.
        alike = [column for column in data.X if words_of(column) == words_of(name)]
        if name not in data.X and len(alike) != 1:
            raise unknown_name(f"input of {data.name} called", name, data.X)
        dropped.add(name if name in data.X else alike[0])
    if len(dropped) == data.X.shape[1]:
        raise UserError("drop leaves no input.", code="no_inputs")
    return spec.model_copy(update={"drop": tuple(sorted(dropped))})


def _change_in_files(record: RunRecord, code: CodeFingerprint) -> str | None:
    """Return None if the files that a stored run read are unchanged, or else their new hash.

    Running from another folder counts as a change, since relative paths then mean other files.
    """
    now = {path: content_digest(path) for path in record.files_read}
    place = place_digest(code.files)
    is_same = not now or (now, place) == (record.files_read, record.read_from)
    return None if is_same else digest(now, place)


def _run_name(spec: RunSpecification, data: Data | None, key: str) -> str:
    """Return a run's name: its data set, target, model, validator and the start of its key."""
    is_unmarked = data is not None and data.simulated and "simulated" not in spec.dataset.name
    target = str(spec.dataset.options.get("target") or "")
    parts = [
        spec.dataset.name,
        "simulated" if is_unmarked else "",
        "" if target == "compressive" else "_".join(words_of(target).split())[:20],
        spec.model.short_name,
        spec.validator.short_name,
        "tuned" if spec.searched else "",
        "pooled" if spec.pool else "",
        key[:8],
    ]
    return "-".join(filter(None, parts))


def _request_of(
    run: ComposedRun,
    data: Data | None,
    pool_digests: dict[str, str],
    key: str,
    code: CodeFingerprint,
    store: Store,
    mlflow_experiment: str,
) -> RunRequest:
    """Return the request of a composed run, keeping the experiments and tags that it had."""
    name = _run_name(run.spec, data, key)
    earlier = store.request(name)
    experiments = sorted({*run.experiments, *(earlier.experiments if earlier else ())})
    tags = (earlier.tags if earlier else {}) | run.tags
    return RunRequest(
        **dict(run.model_copy(update={"experiments": experiments, "tags": tags})),
        class_path=getattr(registry().find(Model, run.spec.model.name), "class_path", ""),
        key=key,
        name=name,
        data_digest="" if data is None else data.digest,
        pool_digests=pool_digests,
        simulated=data is not None and data.simulated,
        code_digest=code.digest,
        versions=code.versions,
        mlflow_experiment=mlflow_experiment,
        requested_at=time.time(),
        working_folders=(relative_path(store.root, Path.cwd()), Path.cwd().as_posix()),
    )
