"""Drivers for hardware that can be bought, each on its maker's library or protocol."""
