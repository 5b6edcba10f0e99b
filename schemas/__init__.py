"""The records, recipes and manifests that every other part reads and writes."""
