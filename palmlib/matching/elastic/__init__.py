"""The default matcher: line features, compared after a smooth warp.

No kernel here uses fastmath. A last digit can decide a rounded feature or the best pose, so reordered sums
would make distances depend on the processor.
"""

from .matcher import ElasticMatcher

__all__ = ["ElasticMatcher"]
