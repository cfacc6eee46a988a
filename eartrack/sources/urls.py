"""Stream addresses, and keeping their passwords private."""

import re

_SCHEME = r"[a-zA-Z][a-zA-Z0-9+.-]+://"
# Up to the last "@", since people leave "@", "/" and "#" in passwords unescaped.
_LOGIN = re.compile(rf"({_SCHEME})[^/]*?(?::.*)?@", re.DOTALL)
# Many cameras take their password in the path or the query instead.
_SECRET = re.compile(r"((?:pass\w*|pwd?|token|key|secret|auth\w*|sig\w*)=)[^&;]*", re.IGNORECASE)


def is_url(text: str) -> bool:
    return re.match(_SCHEME, text) is not None


def without_secrets(text: str) -> str:
    """A URL, or a message with one in it, less any login, password or token."""
    return _SECRET.sub(r"\1***", _LOGIN.sub(r"\1", text)) if "://" in text else text
