"""Runs trials on the workers of a dask.distributed cluster."""
