from concrete_bench.tables.mixes import find_mixes

__all__ = ["find_mixes"]
