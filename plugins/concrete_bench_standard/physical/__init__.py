"""The regressors ``abrams`` and ``monotone``, in the modules of those names, and their parts."""
