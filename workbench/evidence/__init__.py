"""What happened: events, snapshots, diffs and run status."""
