"""The plant service's ways in and out: the folder sensor and the sinks."""
