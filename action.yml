name: kedahealth preflight
description: Check the KEDA objects of a GitOps repository, as Flux or Argo CD would build and apply them.
branding:
  icon: activity
  color: green

inputs:
  path:
    description: The root of the repository.
    default: .
  base:
    description: The commit before the change. If it is empty, every deploy is checked.
    default: ${{ github.event.pull_request.base.sha }}
  args:
    description: More flags for kedahealth preflight, separated by spaces or lines, such as --strict.
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - name: Build kedahealth
      shell: bash
      working-directory: ${{ github.action_path }}
      run: go build -o "$RUNNER_TEMP/kedahealth/bin/" ./cmd/kedahealth

    # Inputs arrive as variables, so that the shell never reads them as code.
    - name: Check the repository
      shell: bash
      env:
        REPO: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        ARGS: ${{ inputs.args }}
      run: |
        read -r -a flags <<< "--output=github ${ARGS//$'\n'/ }"
        if [ -n "$BASE" ]; then
          if ! git -C "$REPO" rev-parse --quiet --verify --end-of-options "$BASE^{commit}" > /dev/null; then
            git -C "$REPO" fetch --quiet --no-tags --depth=1 --end-of-options origin "$BASE"
            BASE=FETCH_HEAD
          fi
          flags+=("--base=$BASE")
        fi
        "$RUNNER_TEMP/kedahealth/bin/kedahealth" preflight "--repo=$REPO" "--summary=$GITHUB_STEP_SUMMARY" "${flags[@]}"
