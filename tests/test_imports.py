import subprocess
import sys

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
