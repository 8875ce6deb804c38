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
    runs-on: ubuntu-latest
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

  measure:
    name: ${{ matrix.name }}
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.labels }}
    timeout-minutes: 720
    concurrency:
      group: kerneldelta-nightly-${{ matrix.runner }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: __ACTION__
        with:
          command: nightly pull --config __CONFIG__
      - uses: __ACTION__
        # A regression is told by its issue. If no night was recorded, the next step fails the job.
        continue-on-error: true
        env:
          RUNNER: ${{ matrix.runner }}
        with:
          command: nightly --config __CONFIG__ --runner ${RUNNER} --out kerneldelta-night
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: night-${{ matrix.runner }}
          path: kerneldelta-night/records
          if-no-files-found: error

  publish:
    needs: [plan, measure]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    concurrency:
      group: kerneldelta-history
    permissions:
      contents: write # the data branch
      issues: write
      pull-requests: read # whether a culprit was accepted
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: night-*
          path: kerneldelta-nights
      - uses: __ACTION__
        with:
          command: nightly publish --config __CONFIG__ --incoming kerneldelta-nights
      - uses: __ACTION__
        with:
          command: site --out kerneldelta-site
      - uses: actions/upload-pages-artifact@7b1f4a764d45c48632c6b24a0339c27f5614fb0b # v4.0.0
        with:
          path: kerneldelta-site

  # Replaces the repository's Pages site, so it runs only once the variable KERNELDELTA_PAGES is `true`.
  pages:
    needs: publish
    if: ${{ !cancelled() && needs.publish.result == 'success' && vars.KERNELDELTA_PAGES == 'true' }}
    runs-on: ubuntu-latest
    environment: github-pages
    permissions:
      pages: write
      id-token: write
    steps:
      - uses: actions/deploy-pages@d6db90164ac5ed86f2b6aed7e0febac5b3c0c03e # v4.0.5

  # The job of an offline runner stays queued for a day, and `publish` with it. These two go on without it.
  roll-call:
    needs: plan
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
    outputs:
      verdict: ${{ steps.wait.outputs.verdict }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: wait
        uses: __ACTION__
        with:
          command: nightly wait --config __CONFIG__

  publish-early:
    needs: roll-call
    if: needs.roll-call.outputs.verdict == 'unmeasured'
    runs-on: ubuntu-latest
    concurrency:
      group: kerneldelta-history
    permissions:
      contents: write
      issues: write
      pull-requests: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: night-*
          path: kerneldelta-nights
      - uses: __ACTION__
        with:
          command: nightly publish --config __CONFIG__ --incoming kerneldelta-nights
