"""The papers' tables, each as one resumable run."""
