"""The framework: plugins, hooks, evaluation, the store, comparison, config and the sweep."""
