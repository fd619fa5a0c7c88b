"""The steps of a Monitor that learn from training data."""
