"""Open RTL, golden model and test bench for the DECIMA-8 neuromorphic fabric. docs/python.md is the guide.

Names are imported when they are first used, so that a command loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
