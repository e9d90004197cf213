"""One writer for each format of report."""
