"""The extractor for bearings and machines that were not in the training data."""
