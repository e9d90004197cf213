"""Importing a log and exporting a session, from any tab."""
