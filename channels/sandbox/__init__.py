"""A pretend social network on loopback, for rehearsals and for tests.

It imports nothing from the rest of Onceward, so that it can judge what Onceward sends.
"""

from .faults import Fault
from .records import Call, Picture, Post
from .sandbox import Sandbox

__all__ = ["Call", "Fault", "Picture", "Post", "Sandbox"]
