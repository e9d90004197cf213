"""The Case tab."""
