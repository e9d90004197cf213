"""Is the grader right? Samples, mutants and findings."""
