"""The build's tasks. Each reads what a stage needs, calls that stage, and stores or posts what it gives."""
