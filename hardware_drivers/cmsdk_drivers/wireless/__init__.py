"""The wireless DAQ: its wire protocol and its driver."""
