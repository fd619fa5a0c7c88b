"""A stand-in for the wireless DAQ that speaks its protocol on a real socket."""
