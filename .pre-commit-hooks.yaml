# Any file can be a source, and so can one that a commit deletes. So the hooks always run.
- id: platen-check
  name: platen render --check
  description: Fail if rendered/ is not what the sources give. Builds platen at the pinned revision.
  language: golang
  entry: platen render --check
  pass_filenames: false
  always_run: true

- id: platen-check-installed
  name: platen render --check
  description: Fail if rendered/ is not what the sources give. Uses the platen on the PATH.
  language: system
  entry: platen render --check
  pass_filenames: false
  always_run: true
