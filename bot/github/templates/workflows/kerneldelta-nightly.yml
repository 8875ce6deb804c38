# Measures the default branch every night, keeps the results on a data branch, and files regressions.
name: kerneldelta nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  plan:
    # A schedule always runs on the default branch; a run by hand on another must not reach the history.
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: plan
        uses: __ACTION__
        with:
          command: nightly plan --config __CONFIG__

  # Each runner has a workflow of its own, so that an offline runner holds up no other.
  runner:
    name: ${{ matrix.runner }}
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.matrix) }}
    permissions: # the most that its jobs may ask for
      contents: write
      issues: write
      pull-requests: read
      pages: write
      id-token: write
    uses: ./.github/workflows/kerneldelta-nightly-runner.yml # zizmor: ignore[self-repository] act does not know `$/` yet
    with:
      runner: ${{ matrix.runner }}
      labels: ${{ toJSON(matrix.labels) }}
