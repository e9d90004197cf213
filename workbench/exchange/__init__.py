"""Logs from elsewhere come in, and reports go out."""
