"""Plan and fit runs in the test's own process, where a worker and MLflow would only cost time."""

from contextlib import contextmanager
from pathlib import Path

from concrete_bench.core.config.keywords import InlinePlugins, as_overrides
from concrete_bench.core.config.launch import compose_study
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.registry import using
from concrete_bench.core.store.store import Store
from concrete_bench.core.sweep.plan import make_plan
from concrete_bench.core.sweep.run_folder import Job, fit_and_store


@contextmanager
def planning(line="", **keywords):
    """Yield the plan, store and settings of a line of overrides and keywords of ``run_study``."""
    objects, store = InlinePlugins(), Store(Path("results").absolute())
    arguments = [*line.split(), *as_overrides(keywords, objects)]
    with (
        using(with_local(objects.classes)),
        compose_study(arguments, True, configured=objects.configured) as composed,
    ):
        yield make_plan(composed.runs, store, composed.settings), store, composed.settings


def specs(line, multirun=True, **where):
    """Return the specification of each run that a line of overrides composes."""
    with compose_study(line.split(), multirun, **where) as composed:
        return [run.spec for run in composed.runs]


def requests(line="", **keywords):
    """Return the request of each run, without fitting any."""
    with planning(line, **keywords) as (plan, *_):
        return list(plan.requests.values())


def key(line="", **keywords):
    """Return the key of a single run, without fitting it."""
    (request,) = requests(line, **keywords)
    return request.key


def fitted(line="", **keywords):
    """Fit and store the runs that are missing, and return the result of every run."""
    with planning(line, **keywords) as (plan, store, settings):
        for name, file in plan.stage_data(store).items():
            request, hashed = plan.requests[name], plan.hashed_files[name]
            fit_and_store(Job(store, request, settings, file, hashed))
        return [store.result(name) for name in plan.requests]
