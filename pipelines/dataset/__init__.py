"""Write a dataset and read it back: shards, manifest, card, report and exports."""
