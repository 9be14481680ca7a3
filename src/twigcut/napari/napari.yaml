name: twigcut
display_name: twigcut
categories: [Annotation, Segmentation]
contributions:
  commands:
    - id: twigcut.panel
      title: Segment from strokes
      python_name: twigcut.napari.panel:Panel
    - id: twigcut.sample
      title: Open the sample photo
      python_name: twigcut.napari.layers:sample_layers
  widgets:
    - command: twigcut.panel
      display_name: Segment
  sample_data:
    - command: twigcut.sample
      key: camera
      display_name: Camera, with strokes
  menus:
    napari/layers/segment:
      - command: twigcut.panel
