"""The sensor that collects recordings from a folder."""
