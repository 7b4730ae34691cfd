# Copy this to .github/workflows/tenure.yml. docs/gate.md explains each step.
name: tenure
on: pull_request
permissions:
  contents: read
env:
  FOLDER: clusters/production
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
    - uses: actions/checkout@v5
      with:
        ref: ${{ github.event.pull_request.base.sha }}
        path: .base
    - uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    - name: Install
      run: go install github.com/tenure-project/tenure/cmd/tenure@latest
    - name: Check
      run: tenure check -f "$FOLDER" --strict -o github
    - name: Diff
      run: |
        mkdir -p ".base/$FOLDER"
        tenure diff ".base/$FOLDER" "$FOLDER" -o markdown >> "$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
        tenure diff ".base/$FOLDER" "$FOLDER" -o github --fail-on loosening
