"""Recordings, manifests and tables on disk. The formats themselves are plugins."""
