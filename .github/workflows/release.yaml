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
    # A fork publishes under its own name, and its chart points there.
    - name: Publish the image and the chart
      env:
        TOKEN: ${{ secrets.GITHUB_TOKEN }}
      run: |
        helm=$(go tool -C tools/helm -n helm)
        repository=ghcr.io/${GITHUB_REPOSITORY,,}
        export HELM_REGISTRY_CONFIG=$RUNNER_TEMP/config.json DOCKER_CONFIG=$RUNNER_TEMP
        "$helm" registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
        make image PUSH=true REPOSITORY="$repository" TAG="$GITHUB_REF_NAME" PLATFORMS=linux/amd64,linux/arm64 \
          SOURCE_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        cp -R charts/tenure "$RUNNER_TEMP/chart"
        sed -i "s|^  repository: \"\"|  repository: $repository|" "$RUNNER_TEMP/chart/values.yaml"
        "$helm" package "$RUNNER_TEMP/chart" --version "${GITHUB_REF_NAME#v}" --app-version "$GITHUB_REF_NAME" --destination "$RUNNER_TEMP"
        "$helm" push "$RUNNER_TEMP/tenure-${GITHUB_REF_NAME#v}.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
    - name: Publish the archives
      uses: goreleaser/goreleaser-action@v6
      with:
        version: "~> v2"
        args: release --clean
      env:
        GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
