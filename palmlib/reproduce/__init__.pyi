from .runner import reproduce as reproduce
from .study import Study as Study
