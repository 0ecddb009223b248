"""From a study to its cells, run on local workers or on Dask; reruns; stored models."""
