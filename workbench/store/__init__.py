"""Sessions on disk: a readable manifest, and an append-only database of evidence and grades."""
