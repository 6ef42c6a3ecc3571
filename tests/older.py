"""Earlier releases of the libraries, which .ci/install-older puts in a folder each."""

import sys
from pathlib import Path

import pytest


def older(library):
    """For PYTHONPATH."""
    if not (folder := Path(sys.prefix, "older", library)).is_dir():
        pytest.skip(f"no older {library}; .ci/install-older installs one")
    return str(folder)
