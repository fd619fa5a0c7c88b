"""The recordings of the Case Western Reserve University Bearing Data Center."""
