# As `kerneldelta init` writes it, but the action is this repository itself.
# One runner's share of kerneldelta.yml: it measures, and then all the results so far are published.
name: kerneldelta runner

on:
  workflow_call:
    inputs:
      plan: {type: string, required: true}
      name: {type: string, required: true}
      runner: {type: string, required: true}
      shard: {type: number, required: true}
      labels: {type: string, required: true}
      group: {type: string, required: true}

permissions: {}

jobs:
  # Runs the code under test. Give it no secret, no write permission and no cache.
  bench:
    name: ${{ inputs.name }} # the report job finds it by this
    runs-on: ${{ fromJSON(inputs.labels) }}
    timeout-minutes: 340
    concurrency:
      group: kerneldelta-${{ inputs.group }}
      cancel-in-progress: true
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }} # the bot never comes from a pull request
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] act and actionlint do not know `$/` yet
        with:
          command: ci bench --runner ${{ inputs.runner }} --shard ${{ inputs.shard }} --out ${RUNNER_TEMP}/kerneldelta
        env:
          KERNELDELTA_PLAN: ${{ inputs.plan }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.name }}
          path: ${{ runner.temp }}/kerneldelta
          overwrite: true

  report:
    name: report
    needs: bench
    if: always() # a job that was cancelled, or that no runner took, is reported as not tested
    runs-on: ubuntu-24.04
    timeout-minutes: 75 # outlasts a rate limit
    concurrency: # one at a time; each covers every runner, so GitHub may drop one that waits
      group: kerneldelta-report-${{ github.run_id }}
    permissions:
      contents: read
      actions: read # the bench jobs and their artifacts
      statuses: write # the gate on head
      checks: write # the report beside it, with its annotations
      pull-requests: write # the comment and the label
      issues: write # the report on another repository's code
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }} # the bot never comes from a pull request
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] act and actionlint do not know `$/` yet
        with:
          command: ci report --after ${{ inputs.name }} --out ${RUNNER_TEMP}/kerneldelta
        env:
          KERNELDELTA_PLAN: ${{ inputs.plan }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: report
          path: ${{ runner.temp }}/kerneldelta
          overwrite: true
