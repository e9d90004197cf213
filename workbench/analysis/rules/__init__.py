"""The rules of the gate. Each gives the reasons that it finds."""
