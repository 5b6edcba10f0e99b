"""What goes with a dataset to other people: its card and report, exports, and releases."""
