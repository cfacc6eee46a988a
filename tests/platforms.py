"""Marks for tests that only some systems can run."""

import sys

import pytest

_IS_WINDOWS = sys.platform == "win32"

needs_signals = pytest.mark.skipif(_IS_WINDOWS, reason="Windows can't signal a single process")
