# One runner's share of kerneldelta-nightly.yml: it measures, and then the nights so far are published.
name: kerneldelta nightly runner

on:
  workflow_call:
    inputs:
      runner: {type: string, required: true}
      labels: {type: string, required: true}

permissions: {}

jobs:
  measure:
    runs-on: ${{ fromJSON(inputs.labels) }}
    timeout-minutes: 720
    concurrency:
      group: kerneldelta-nightly-${{ inputs.runner }}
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
          RUNNER: ${{ inputs.runner }}
        with:
          command: nightly --config __CONFIG__ --runner ${RUNNER} --out kerneldelta-night
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: night-${{ inputs.runner }}
          path: kerneldelta-night/records
          if-no-files-found: error

  publish:
    needs: measure
    if: always() # a runner that stays silent gets an issue
    runs-on: ubuntu-24.04
    concurrency:
      group: kerneldelta-history
    permissions:
      contents: write # the data branch
      issues: write
      pull-requests: read # whether a culprit was accepted
    outputs:
      site: ${{ steps.site.outcome }}
      artifact: site-${{ inputs.runner }}-${{ github.run_attempt }}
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
      - id: site
        if: ${{ !cancelled() }} # even if the issues could not be written
        uses: __ACTION__
        with:
          command: site --out kerneldelta-site
      - if: ${{ !cancelled() && steps.site.outcome == 'success' }}
        uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          name: site-${{ inputs.runner }}-${{ github.run_attempt }}
          path: kerneldelta-site

  # Replaces the repository's Pages site, so it runs only once the variable KERNELDELTA_PAGES is `true`.
  pages:
    needs: publish
    if: ${{ !cancelled() && needs.publish.outputs.site == 'success' && vars.KERNELDELTA_PAGES == 'true' }}
    runs-on: ubuntu-24.04
    environment: github-pages
    concurrency:
      group: kerneldelta-pages
    permissions:
      pages: write
      id-token: write
    steps:
      - uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: ${{ needs.publish.outputs.artifact }}
