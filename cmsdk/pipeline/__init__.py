"""The steps that a Monitor takes from a capture to a diagnosis."""
