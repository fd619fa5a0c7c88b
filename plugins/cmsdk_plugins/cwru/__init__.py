"""The recordings of the Case Western Reserve University Bearing Data Center."""

from cmsdk_plugins.cwru.sensor import CWRU

__all__ = ["CWRU"]
