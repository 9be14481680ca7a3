"""The napari plug-in. napari finds it through `napari.yaml`, and imports the rest on first use."""
