site_name: cmsdk
theme: readthedocs
nav:
  - index.md
  - diagnosing.md
  - archives.md
  - reports.md
  - training.md
  - files.md
  - hardware.md
  - plant.md
  - plugins.md
  - methods.md
  - architecture.md
  - api.md
  - measurements.md
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - fenced_code
  - tables
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins, hardware_drivers]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            members_order: source
