"""Run many jobs so that no fault loses, repeats or doubles a finished one.

The command's process plans, watches and tracks. Hydra's launcher starts a ``supervisor`` for
each job; the fitting itself happens in a ``worker`` that can be killed or can crash.
"""

# `concrete_bench.events` is looked up here.
from concrete_bench.core.sweep import events as events
