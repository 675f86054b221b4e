"""Image quality: the vein-quality paper's indices, and a utility score that decides acceptance."""

from .acceptance import REASONS, causes
from .assessment import assess
from .indices import quality_indices
from .model import QualityModel
from .utility import utility_scores

__all__ = ["REASONS", "QualityModel", "assess", "causes", "quality_indices", "utility_scores"]
