# A tag such as v1.2.3 publishes the image, the chart and the archives.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
    - uses: actions/checkout@v4
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/setup-go@v5
      with:
        go-version: 1.26.x
        cache: false
    - uses: docker/setup-buildx-action@v3
    - uses: docker/login-action@v3
      with:
        registry: ghcr.io
        username: ${{ github.actor }}
        password: ${{ secrets.GITHUB_TOKEN }}
    - name: Publish the image
      uses: docker/build-push-action@v6
      with:
        context: .
        platforms: linux/amd64,linux/arm64
        tags: ghcr.io/${{ github.repository }}:${{ github.ref_name }}
        push: true
    # Helm uses Docker's login.
    - name: Publish the chart
      run: |
        helm=$(go tool -C tools/helm -n helm)
        "$helm" package charts/tenure --version "${GITHUB_REF_NAME#v}" --app-version "$GITHUB_REF_NAME" --destination "$RUNNER_TEMP"
        "$helm" push "$RUNNER_TEMP/tenure-${GITHUB_REF_NAME#v}.tgz" "oci://ghcr.io/$GITHUB_REPOSITORY_OWNER/charts"
    - name: Publish the archives
      uses: goreleaser/goreleaser-action@v6
      with:
        version: "~> v2"
        args: release --clean
      env:
        GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
