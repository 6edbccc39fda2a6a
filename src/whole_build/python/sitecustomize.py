# `cudald run` puts this folder on PYTHONPATH, so every Python reads this file, also Python 2.
import os
import sys

if sys.version_info[:2] >= (3, 7):  # noqa: UP036
    import _cudald_torch  # noqa: F401

# From here on, Python is to start as it would without this folder.
_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
_own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    sys.modules["sitecustomize"] = _own
    if "sitecustomize" not in str(error):
        raise
