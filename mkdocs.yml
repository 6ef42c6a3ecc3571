site_name: distpml
use_directory_urls: false  # so that the built pages also open from a disk
strict: true
theme: {name: readthedocs, highlightjs: false}  # which would fetch a script from elsewhere
exclude_docs: generate.py
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
markdown_extensions:
  - toc: {slugify: !!python/name:markdown.extensions.toc.slugify_unicode ''}
extra_css: [style.css]
nav:
  - index.md
  - Tutorials: [tutorials/text.md, tutorials/cohort.md]
  - How to:
      - how-to/data.md
      - how-to/exports.md
      - how-to/splits.md
      - how-to/search.md
      - how-to/wrong-labels.md
      - how-to/review.md
      - how-to/routing.md
      - how-to/encoders.md
      - how-to/survival.md
      - how-to/reviewers.md
      - how-to/report.md
      - how-to/explanations.md
      - how-to/many-labels.md
      - how-to/large-tables.md
      - how-to/python.md
      - how-to/mlflow.md
      - how-to/cluster.md
      - how-to/clouds.md
      - how-to/compare.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/glossary.md
      - reference/run-folder.md
      - reference/columns.md
      - reference/estimates.md
      - reference/wpml3cp.md
      - reference/gorr.md
      - reference/tables.md
      - reference/label-methods.md
      - reference/view-methods.md
      - reference/architecture.md
  - Evidence:
      - evidence/quality.md
      - evidence/text.md
      - evidence/wrong-labels.md
      - evidence/cohorts.md
      - evidence/estimates.md
      - evidence/methods.md
      - evidence/papers.md
      - evidence/performance.md
      - evidence/scale.md
