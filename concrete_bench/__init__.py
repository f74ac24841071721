"""Compare concrete strength models on mixes that they have never seen.

The public interface is the names of ``__init__.pyi``, with the modules ``arrays``, ``columns``,
``compiling``, ``estimators``, ``measures`` and ``testing``. Each name is imported on first use,
so that commands start quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
