"""Evidence in, a grade out. One file for each kind of check."""
