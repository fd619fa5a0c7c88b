"""Readers for the file formats that recordings come in. Each imports its library on use."""
