"""Bearing condition monitoring: what is wrong, how sure are we, and what shows it?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
