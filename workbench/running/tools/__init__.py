"""The tools that a case offers."""
