"""Working through many files: on every core or a Dask cluster, and resumably."""
