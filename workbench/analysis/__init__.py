"""What the evidence means: statistics, failure categories, comparison and the gate."""
