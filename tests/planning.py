"""Plan and fit runs in the test's own process, where a worker and MLflow would only cost time."""

from contextlib import contextmanager
from pathlib import Path

from concrete_bench.config.composed_study import compose_study
from concrete_bench.config.keywords import as_overrides
from concrete_bench.plugin.local import with_local
from concrete_bench.plugin.on_the_spot import OnTheSpot
from concrete_bench.plugin.registry import using
from concrete_bench.results.files_read import ReadLog
from concrete_bench.results.store import Store
from concrete_bench.sweep.plan import make_plan
from concrete_bench.sweep.run_folder import fit_and_store


@contextmanager
def planning(line="", **keywords):
    objects, store = OnTheSpot(), Store(Path("results").absolute())
    arguments = [*line.split(), *as_overrides(keywords, objects)]
    with (
        using(with_local(objects.classes)),
        compose_study(arguments, True, configured=objects.configured) as composed,
    ):
        yield make_plan(composed.runs, store, "test"), store


def requests(line="", **keywords):
    with planning(line, **keywords) as (plan, _):
        return list(plan.requests.values())


def key(line="", **keywords):
    (request,) = requests(line, **keywords)
    return request.key


def fitted(line="", **keywords):
    with planning(line, **keywords) as (plan, store):
        for name, file in plan.stage_data(store).items():
            fit_and_store(store, plan.requests[name], file, lambda _: None, ReadLog())
        return [store.result(name) for name in plan.requests]
