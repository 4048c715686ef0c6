"""The analyses of the Python API."""
