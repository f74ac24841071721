"""The study report: Report plugins say what to show; this package ranks, draws and writes."""
