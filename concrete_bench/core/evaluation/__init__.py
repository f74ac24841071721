"""The science of a run: fitting, tuning, intervals, probes, scores and statistics. No files."""
