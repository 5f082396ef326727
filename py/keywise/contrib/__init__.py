"""keywise with other libraries. Each module needs its own extra, such as `keywise[dask]`."""
