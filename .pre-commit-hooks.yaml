- id: kedahealth-preflight
  name: kedahealth preflight
  description: Check the KEDA objects of every deploy in the repository.
  entry: kedahealth preflight --repo .
  language: golang
  files: \.(ya?ml|json|tpl|env|tgz)$
  pass_filenames: false

- id: kedahealth-preflight-installed
  name: kedahealth preflight
  description: The same check, with the kedahealth that is on the PATH.
  entry: kedahealth preflight --repo .
  language: system
  files: \.(ya?ml|json|tpl|env|tgz)$
  pass_filenames: false
