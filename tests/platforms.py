"""Marks for tests that only some systems can run."""

import sys

import pytest

_IS_WINDOWS = sys.platform == "win32"

needs_signals = pytest.mark.skipif(_IS_WINDOWS, reason="Windows can't signal a single process")
needs_file_size_limit = pytest.mark.skipif(_IS_WINDOWS, reason="Windows has no RLIMIT_FSIZE")
needs_odd_names = pytest.mark.skipif(_IS_WINDOWS, reason="Windows forbids :|<>?* in a file's name")
needs_dev_stdin = pytest.mark.skipif(_IS_WINDOWS, reason="Windows has no /dev/stdin")
needs_ssl_cert_file = pytest.mark.skipif(
    sys.platform != "linux", reason="only on Linux does SSL_CERT_FILE name the certificates"
)
