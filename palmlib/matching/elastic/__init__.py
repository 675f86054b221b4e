"""The default matcher: line features, compared after a smooth warp."""

from .matcher import ElasticMatcher

__all__ = ["ElasticMatcher"]
