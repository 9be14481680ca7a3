import subprocess
import sys

from numba import int64
from numba.experimental import jitclass

HEAVY = {"cv2", "dask", "distributed", "napari", "onnxruntime", "qtpy", "torch", "transformers"}


def test_no_extra_is_imported_by_the_package_or_by_any_of_its_public_names():
    code = """
import sys, twigcut, twigcut.napari
for name in twigcut.__all__:
    getattr(twigcut, name)
print(*{module.partition(".")[0] for module in sys.modules})
"""
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numba" in imported
    assert not HEAVY & imported


def test_other_libraries_compile_their_own_classes_beside_ours():
    import twigcut._utils.jit  # noqa: F401 (it listens to every compilation)

    @jitclass([("count", int64)])
    class Counter:
        def __init__(self):
            self.count = 3

    assert Counter().count == 3
