"""The ways to make a mutant of a correct sample. One file for each kind of thing that is changed."""
