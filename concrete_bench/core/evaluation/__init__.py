"""The computation of a run: fitting, tuning, intervals and scores. No file is read or written."""
