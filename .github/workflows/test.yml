name: test

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: test
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install micromamba
        run: |
          "$CONDA/bin/conda" create --quiet --yes --override-channels --channel conda-forge \
            --prefix "$RUNNER_TEMP/micromamba" micromamba
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # .ci/run is written for Debian 12. The tests make namespaces, which a plain container forbids.
      - name: Test
        run: |
          docker run --rm --privileged --volume "$PWD:/source:ro" --volume "$RUNNER_TEMP/micromamba:/opt/micromamba:ro" \
            debian:12 bash -euc '
              apt-get update --quiet && apt-get install --quiet --yes ca-certificates python3-venv python3-dev
              cp -r /source /kerneldelta
              PATH="$PATH:/opt/micromamba/bin" /kerneldelta/.ci/run'
