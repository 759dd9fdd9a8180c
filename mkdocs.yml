site_name: fmeasure
site_description: Precision, recall and F-measure with intervals, thresholds, comparisons and release checks
use_directory_urls: false  # so that site/index.html opens from disk
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false  # no request leaves the site
  features: [navigation.footer, navigation.sections, toc.integrate]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            extensions: [docs/docstring_examples.py]
            inherited_members: true
            members: false  # the pages name the methods that are for users
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

validation:
  omitted_files: warn
  anchors: warn

nav:
  - Start: index.md
  - Guides:
      - guides/first-report.md
      - guides/fraud-rule.md
      - guides/choosing-a-model.md
      - guides/audit.md
      - guides/where-it-fails.md
      - guides/entity-tagger.md
      - guides/llm-extraction.md
      - guides/rag-retrieval.md
      - guides/release-check.md
      - guides/spark.md
  - Topics:
      - measures.md
      - tasks.md
      - scores.md
      - thresholds.md
      - rules.md
      - comparing.md
      - groups.md
      - slices.md
      - audits.md
      - checks.md
      - extraction.md
      - records.md
      - retrieval.md
      - scored-items.md
      - training.md
      - scale.md
      - migrating.md
  - Reference:
      - reference.md
      - files.md
      - settings.md
      - reports.md
      - page.md
      - example-data.md
      - Python API:
          - api/verbs.md
          - api/results.md
          - api/inputs.md
          - api/functions.md
          - api/integrations.md
  - Methods:
      - uncertainty.md
      - coverage.md
      - performance.md
      - architecture.md
