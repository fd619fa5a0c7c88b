"""The file format of a saved monitor."""
