site_name: graphssl
site_description: Self-supervised graph pretraining in JAX
theme: readthedocs

nav:
  - Contents: index.md
  - Get started:
      - get-started/tutorial.md
  - How-to guides:
      - how-to/load-data.md
      - how-to/inspect.md
      - how-to/molecules.md
      - how-to/pretraining.md
      - how-to/finetuning.md
      - how-to/links.md
      - how-to/predict.md
      - how-to/export.md
      - how-to/compare.md
      - how-to/report.md
      - how-to/scale.md
      - how-to/extending.md
      - how-to/development.md
  - Reference:
      - reference/commands.md
      - reference/api.md
      - reference/tables.md
      - reference/formats.md
      - reference/data.md
      - reference/methods.md
      - reference/encoders.md
      - reference/splits.md
      - reference/checkpoints.md
      - reference/scores.md
      - reference/speed.md
  - How it works:
      - how-it-works/evaluation.md
      - how-it-works/leaks.md
      - how-it-works/performance.md
      - how-it-works/architecture.md

# Under --strict, a page that the navigation lacks and a link to no heading are errors.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
