"""The Grader tab."""
