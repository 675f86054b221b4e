"""Reproducible palmprint and palm-vein research, from camera and LEDs to the finished table."""

import lazy_loader

# Names load on first use (see __init__.pyi), so `import palmlib` does not wait for numba or pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
