"""The reference material: real captures, and the results of msprof-analyze and HolisticTraceAnalysis."""
import atexit
import functools
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

from program import ROOT

REFERENCE = Path(os.environ.get("CLUSTERAN_REFERENCE", ROOT.parent / "shared"))
EXPECTED = REFERENCE / "expected"


@functools.lru_cache(maxsize=None)
def capture(name):
    """The path of a capture of the corpus, unpacked if need be. Treat it as read-only."""
    path = REFERENCE / "corpus" / name
    if path.exists():
        return path
    unpacked = Path(tempfile.mkdtemp(prefix="clusteran-corpus-"))
    atexit.register(shutil.rmtree, unpacked)
    with tarfile.open(f"{path}.tar.xz") as archive:
        archive.extractall(unpacked)
    return unpacked / name
