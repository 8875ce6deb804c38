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
      compile_on: {type: string, default: ""}

permissions: {}

jobs:
  # Fills ccache's remote storage on a machine that needs no GPU.
  compile:
    name: compile
    if: inputs.compile_on != ''
    runs-on: ${{ fromJSON(inputs.compile_on || inputs.labels) }}
    timeout-minutes: 340
    concurrency:
      group: kerneldelta-compile-${{ inputs.group }}
      cancel-in-progress: true
    permissions:
      contents: read
    steps:
      - uses: __ACTION__
        with:
          command: ci compile --runner ${{ inputs.runner }}
        env:
          KERNELDELTA_PLAN: ${{ inputs.plan }}

  # Runs the code under test. Give it no secret, no write permission and no cache.
  bench:
    name: ${{ inputs.name }} # the report job finds it by this
    needs: compile
    if: ${{ !cancelled() && needs.compile.result != 'cancelled' }}
    runs-on: ${{ fromJSON(inputs.labels) }}
    timeout-minutes: 340
    concurrency:
      group: kerneldelta-${{ inputs.group }}
      cancel-in-progress: true
    permissions:
      contents: read
    outputs:
      early: ${{ steps.bench.outputs.verdict }} # set if it stopped at a loss, to have that told at once
    steps:
      - id: bench
        uses: __ACTION__
        with:
          command: ci bench --runner ${{ inputs.runner }} --shard ${{ inputs.shard }} --tell-early --out ${RUNNER_TEMP}/kerneldelta
        env:
          KERNELDELTA_PLAN: ${{ inputs.plan }}
      - if: always() && github.event_name != 'push'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.name }}
          path: ${{ runner.temp }}/kerneldelta
          overwrite: true

  report:
    name: report
    needs: bench
    # A job that was cancelled, or that no runner took, is reported as not tested.
    if: always() && github.event_name != 'push'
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
      - uses: __ACTION__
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

  # After a loss was told early, these two measure and publish everything.
  rest:
    name: ${{ inputs.name }}-rest
    needs: bench
    if: ${{ !cancelled() && needs.bench.outputs.early != '' }}
    runs-on: ${{ fromJSON(inputs.labels) }}
    timeout-minutes: 340
    concurrency:
      group: kerneldelta-${{ inputs.group }}
      cancel-in-progress: true
    permissions:
      contents: read
    steps:
      - uses: __ACTION__
        with:
          command: ci bench --runner ${{ inputs.runner }} --shard ${{ inputs.shard }} --out ${RUNNER_TEMP}/kerneldelta
        env:
          KERNELDELTA_PLAN: ${{ inputs.plan }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.name }}-rest
          path: ${{ runner.temp }}/kerneldelta
          overwrite: true

  last-report:
    name: last report
    needs: [bench, report, rest]
    if: always() && needs.bench.outputs.early != ''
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
      - uses: __ACTION__
        with:
          command: ci report --after ${{ inputs.name }}-rest --out ${RUNNER_TEMP}/kerneldelta
        env:
          KERNELDELTA_PLAN: ${{ inputs.plan }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: report
          path: ${{ runner.temp }}/kerneldelta
          overwrite: true
