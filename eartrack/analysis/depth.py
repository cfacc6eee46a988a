"""How hard a key frame is searched."""

from enum import IntEnum


class Depth(IntEnum):
    FOLLOW = 0
    """Only for the heads and ears that are known."""
    GLANCE = 1
    """Also for plain heads where something has arrived, and for hidden ears in their places."""
    THOROUGH = 2
    """Also for small and faint heads, if anything has changed, and all over each head.
    Nothing is taken on trust for looking as it did."""
    AFRESH = 3
    """The same, even if nothing has."""
