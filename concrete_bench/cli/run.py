"""Fit and score models: one run, or with -m a sweep.

Settings are Hydra overrides:

  concrete-bench run dataset=yeh model=m5p
  concrete-bench run -m model=linear,m5p,lightgbm tuning=quick hydra/launcher=joblib
  concrete-bench run model=sklearn.ensemble.ExtraTreesRegressor model.n_estimators=300
  concrete-bench run model=svr_rbf tuning=quick "model.C=tag(log,interval(1,1000))"
  concrete-bench run experiment=bacterial dataset=yeh
  concrete-bench run experiment=benchmark model=m5p

Groups: dataset, model, validator, tuning, experiment (`concrete-bench list` has the choices).
Keys: seed, repeats, metrics, drop, pool, study_as_input, sensitivity, intervals, plugins, tags,
time_limit, refit, debug, figures, report, output_dir, and options, such as model.min_samples.
Tuning: tuning.trials, .folds, .metric, .timeout, .sampler and .pruner.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from concrete_bench.cli.common import add_plugins_argument, listener_of

_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``run`` to its parser."""
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE")
    add("-m", "--multirun", action="store_true", help="run every combination")
    add_plugins_argument(parser)
    add("-cd", "--config-dir", type=Path, metavar="FOLDER", help="look for configs here first")
    add("-cn", "--config-name", metavar="NAME", help="the root config (default: config)")
    add("-c", "--cfg", choices=("job", "hydra", "all"), help="show each run's config")
    add("-p", "--package", help="with --cfg, show only this part")
    add("--resolve", action="store_true", help="with --cfg, fill in ${...}")
    add("-i", "--info", nargs="?", const="all", choices=_TOPICS, help="show Hydra's own details")


def execute(options: Namespace) -> int:
    """Run the study, or only show its config. Return 1 if any run failed, else 0."""
    hydra = {key: getattr(options, key) for key in ("multirun", "config_dir", "config_name")}
    if options.plugins:
        from concrete_bench.core.config.overrides import as_literal

        options.overrides.append(f"plugins={as_literal('plugins', options.plugins)}")
    if options.cfg or options.info:
        from concrete_bench.core.config.launch import compose_study

        with compose_study(options.overrides, **hydra) as composed:
            if options.cfg:
                composed.show_config(options.cfg, options.package, options.resolve)
            else:
                composed.show_information(options.info)
        return 0
    from concrete_bench.study import run_study

    study = run_study(overrides=options.overrides, on_event=listener_of(options), **hydra)
    return 1 if study.failures else 0
