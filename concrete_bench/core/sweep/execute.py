"""Run a sweep: plan it, fit the runs that are missing, and let the hooks publish the results."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from concrete_bench.core.comparison.lookup import folder_notes
from concrete_bench.core.config.launch import ComposedStudy
from concrete_bench.core.estimator_model import EstimatorModel
from concrete_bench.core.evaluation.specification import RunSpecification
from concrete_bench.core.interfaces import Model
from concrete_bench.core.local_plugins import pack_local_plugins
from concrete_bench.core.registry import Hook, registry
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.staleness import Outcome, PresentRows, current, review, review_folder
from concrete_bench.core.store.store import FailedRun, Store
from concrete_bench.core.store.trials import forget_trials
from concrete_bench.core.sweep import events
from concrete_bench.core.sweep.plan import Plan, make_plan
from concrete_bench.core.sweep.supervisor import ENDED, Supervisor, stop_worker
from concrete_bench.errors import UserError, cause_of, one_line
from concrete_bench.notes import Note, Remedy

_LAUNCH_ATTEMPTS = 3
_POLL_SECONDS = 0.25
_NO_RESULT = Note("Its result is missing.", "no_result")


class Sweep:
    """The runs of one command, as the hooks see them.

    Attributes
    ----------
    settings : StudySettings
        ``output_dir``, ``mlflow_experiment``, ``figures``, ``report``, ``time_limit``, ``refit``
        and ``debug``.
    folder : Path
        The results folder.
    tags : dict of str to str
        The tags that the user has given any of the runs.
    results : list of Result
        The finished runs, reused ones included. It is empty until every run has ended.

    Examples
    --------
    >>> import concrete_bench as cb
    >>> @cb.hookimpl
    ... def concrete_bench_after_sweep(sweep):
    ...     path = sweep.folder / "names.txt"
    ...     path.write_text(" ".join(result.name for result in sweep.results))
    ...     sweep.emit(cb.events.Published("Names", str(path)))
    """

    def __init__(self, composed: ComposedStudy, listener: events.Listener) -> None:
        self._composed, self._listeners = composed, [listener]
        self.settings = composed.settings
        self.store = Store(Path(self.settings.output_dir).expanduser().absolute())
        self.present = PresentRows(self.store.root)
        #: How each run has ended, in the order of the sweep.
        self.outcomes: list[Outcome] = []
        self._hook_errors: dict[Hook, UserError | OSError] = {}

    @property
    def folder(self) -> Path:
        return self.store.root

    @property
    def tags(self) -> dict[str, str]:
        return {name: value for run in self._composed.runs for name, value in run.tags.items()}

    @property
    def results(self) -> list[Result]:
        return [outcome for outcome in current(self.outcomes) if isinstance(outcome, Result)]

    def emit(self, event: events.Event) -> None:
        """Pass an event to every listener.

        Parameters
        ----------
        event : Event
            An instance of a class in ``concrete_bench.events``.
        """
        for listener in self._listeners:
            listener(event)

    def run(self) -> None:
        """Plan the runs, fit those that are missing, and publish the results.

        ``run_study`` calls this, and a hook must not.

        Raises
        ------
        UserError
            For a mistake, before anything is fitted; or if a hook of the sweep fails.
        """
        plan = self._plan()
        self._composed.notify_start()
        with self._hooks_listening():
            self.outcomes = review(self._fit(plan), self.present)
        failures = [o for o in current(self.outcomes) if isinstance(o, FailedRun)]
        try:
            self.emit(events.Scored(self.results))
            everything = review_folder(self.store, self.present, self.outcomes)
            for note in folder_notes(self.store, everything, self.outcomes):
                self.emit(events.Noted(note))
            self._publish()
        finally:
            for failure in failures:
                log = self.store.log(failure.name)
                has_log = log.exists() and log.stat().st_size
                self.emit(events.RunFailed(failure.name, failure.cause, log if has_log else None))
        first = self.outcomes[0]
        self._composed.notify_end(
            first.name if isinstance(first, Result) else UserError(first.cause)
        )

    def _plan(self) -> Plan:
        runs = self._composed.runs
        for problem in registry().broken:
            message = f"{problem.removesuffix('.')}. The runs go without it."
            self.emit(events.Noted(Note(message, "broken_plugin")))
        plan = make_plan(runs, self.store, self.settings)
        for name, doubt in plan.unhashed.items():
            message = f"{name} is fitted every time, as not all its code can be hashed: {doubt}."
            self.emit(events.Noted(Note(message, "not_hashed")))
        if self._composed.is_tuning_asked:
            for note in _untuned_notes([run.spec for run in runs]):
                self.emit(events.Noted(note))
        reused = len(plan.requests) - len(plan.pending) - len(plan.refused)
        self.emit(events.Planned(len(plan.requests), len(plan.pending), reused))
        return plan

    @contextmanager
    def _hooks_listening(self) -> Iterator[None]:
        """Enter each ``during_sweep`` hook's context, and pass events to the listener it yields."""
        with ExitStack() as stack:
            stack.callback(self.emit, events.FittingEnded())
            for hook in registry().hooks("concrete_bench_during_sweep"):
                with _naming_hook_in_errors(hook):
                    context = hook(sweep=self) or nullcontext()
                    listener = context.__enter__()
                stack.push(self._deferring_errors(hook)(context.__exit__))
                if listener is not None:
                    self._listeners.append(self._deferring_errors(hook)(listener))
                    stack.callback(self._listeners.pop)
            yield

    def _publish(self) -> None:
        """Call every ``after_sweep`` hook, then raise the first error of any hook; note others."""
        for hook in registry().hooks("concrete_bench_after_sweep"):
            with self._deferring_errors(hook):
                hook(sweep=self)
        errors = list(self._hook_errors.values())
        for later in errors[1:]:
            self.emit(events.Noted(cause_of(later)))
        if errors:
            raise errors[0]

    @contextmanager
    def _deferring_errors(self, hook: Hook) -> Iterator[None]:
        """Keep a hook's error for the end of the sweep, so that it costs no fit or other output."""
        try:
            with _naming_hook_in_errors(hook):
                yield
        except (UserError, OSError) as error:
            # A listener may fail at every event, and its first error is enough.
            self._hook_errors.setdefault(hook, error)

    def _fit(self, plan: Plan) -> list[Outcome]:
        """Store the requests, launch the pending runs, and return the outcome of every run."""
        store, causes = self.store, dict(plan.refused)
        for request in plan.requests.values():
            store.save_request(request)
        for name, cause in causes.items():
            store.save_failure(name, cause)
        for request in (plan.requests[name] for name in plan.pending):
            if self.settings.refit and request.spec.searched:
                forget_trials(store.trials(request).parent)
        if self.settings.debug:
            self._fit_here(plan)
        elif plan.pending:
            runs = tuple(plan.stage_data(store).items())
            with TemporaryDirectory("", "progress-", store.state, True) as progress_folder:
                cores, plugins = self._composed.cores_per_job, pack_local_plugins()
                task = Supervisor(
                    store,
                    runs,
                    plan.hashed_files,
                    Path(progress_folder),
                    self.settings,
                    len(plan.requests),
                    cores,
                    plugins,
                )
                try:
                    with self._watching(plan, task.progress_folder):
                        causes |= _launch(plan, self._composed, task)
                finally:
                    stop_worker()
        return [
            store.result(name) or FailedRun(request, causes.get(name, _NO_RESULT))
            for name, request in plan.requests.items()
        ]

    def _fit_here(self, plan: Plan) -> None:
        """Fit the pending runs in this process, and let the first error through to a debugger."""
        from threadpoolctl import threadpool_limits

        from concrete_bench.core.sweep.run_folder import Job, fit_and_store

        # A progress bar would draw over the debugger's prompt.
        self.emit(events.FittingEnded())
        for name, file in plan.stage_data(self.store).items():
            job = Job(self.store, plan.requests[name], self.settings, file, plan.hashed_files[name])
            with self.store.lock(name), threadpool_limits(1):
                fit_and_store(job)
            self.store.clear_failure(name)
            if result := self.store.result(name):
                for hook in registry().hooks("concrete_bench_after_store"):
                    hook(result=result, settings=self.settings, runs=len(plan.requests))
                self.emit(events.RunEnded(result))

    @contextmanager
    def _watching(self, plan: Plan, progress_folder: Path) -> Iterator[None]:
        """Emit the jobs' progress from a thread while the block runs.

        The thread polls the files that jobs leave, which works whichever machine they are on.
        """
        stop, ended = threading.Event(), set[str]()

        def look() -> None:
            names = {path.name for path in progress_folder.iterdir()}
            for name in sorted({n.removesuffix(ENDED) for n in names if n.endswith(ENDED)} - ended):
                ended.add(name)
                outcome = self.store.outcome(name) or FailedRun(plan.requests[name], _NO_RESULT)
                self.emit(events.RunEnded(outcome))
            running = sorted(name for name in names - ended if not name.endswith(ENDED))
            activities = {
                name: (progress_folder / name).read_text("utf-8", "replace") for name in running
            }
            self.emit(events.Progressed(activities))

        def follow() -> None:
            is_last = False
            while not is_last:
                is_last = stop.wait(_POLL_SECONDS)
                with suppress(OSError):
                    look()

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def _untuned_notes(specs: Sequence[RunSpecification]) -> Iterator[Note]:
    """Yield a note for each regressor that has no range to be tuned in, or if nothing is tuned."""
    tuned = {spec.model.name for spec in specs if spec.searched}
    names = dict.fromkeys(spec.model.name for spec in specs if spec.model.name not in tuned)
    bare = [name for name in names if issubclass(registry().find(Model, name), EstimatorModel)]
    if bare:
        remedy = Remedy("Give an option one", {"model.OPTION": "interval(LOW,HIGH)"}, "run")
        message = f"Not tuned, for want of a range: {', '.join(bare)}."
        yield Note(message, "not_tuned", remedies=[remedy])
    elif not tuned:
        yield Note("Nothing is tuned, as no model has an option left to search.", "not_tuned")


@contextmanager
def _naming_hook_in_errors(hook: Hook) -> Iterator[None]:
    """Turn an unexpected error in a hook into a message that names its plugin."""
    try:
        yield
    except (UserError, OSError):
        raise
    except (Exception, SystemExit) as error:
        raise UserError(
            f"A hook of {hook.source} failed: {one_line(error)}", code="hook_failed"
        ) from error


def _launch(plan: Plan, composed: ComposedStudy, task: Supervisor) -> dict[str, Note]:
    """Launch the task's runs in batches, and return the cause of each failure."""
    causes, size = dict[str, Note](), composed.batch_size
    for start in range(0, len(task.runs), size):
        batch = replace(task, runs=task.runs[start : start + size])
        causes |= _launch_batch(plan, composed, batch, start)
    for name, cause in causes.items():
        # A job that was lost, or never started, could not store its own failure.
        if not task.has_ended(name) and task.store.result(name) is None:
            with suppress(OSError):
                task.store.save_failure(name, cause)
    return causes


def _launch_batch(
    plan: Plan, composed: ComposedStudy, task: Supervisor, start: int
) -> dict[str, Note]:
    """Launch one batch, again if joblib's pool breaks, and return the cause of each failure."""
    causes: dict[str, Note] = {}
    for _ in range(_LAUNCH_ATTEMPTS):
        task = replace(task, runs=tuple(run for run in task.runs if not task.has_ended(run[0])))
        if not (names := [name for name, _ in task.runs]):
            break
        try:
            errors = composed.launch([plan.requests[name] for name in names], task, start)
            causes |= {name: cause_of(e) for name, e in zip(names, errors, strict=True) if e}
            break
        except Exception as error:
            for name in names:
                causes[name] = Note(
                    f"The launcher stopped: {one_line(error)[:300]}", "launcher_stopped"
                )
                outcome = task.store.outcome(name)
                if isinstance(outcome, FailedRun) and task.has_ended(name):
                    causes[name] = outcome.cause
            # joblib abandons every job when one of its own processes is killed.
            if not isinstance(error, BrokenExecutor):
                break
    return causes
