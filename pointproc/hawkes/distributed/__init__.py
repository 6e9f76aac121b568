"""Hawkes fits of data sets that lie in partitions, on Dask. Dask itself is imported only when such a fit starts."""

from pointproc.hawkes.distributed.source import Partitioned

__all__ = ["Partitioned"]
