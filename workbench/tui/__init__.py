"""The terminal app: a frame, a kit of widgets, and one folder for each tab."""
