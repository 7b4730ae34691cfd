name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: actions/setup-go@v5
      with:
        go-version: 1.26.x
        cache-dependency-path: "**/go.sum"
    # Without this, each run would fetch or build the control plane.
    - uses: actions/cache@v4
      with:
        path: ~/.cache/tenure
        key: control-plane-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('internal/cli/up/sandbox/programs/**') }}
    - run: .ci/run
