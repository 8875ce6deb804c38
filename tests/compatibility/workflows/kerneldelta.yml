# Measures pull requests, obeys /bench comments, and compares revisions on request.
name: kerneldelta

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited, for a change of base
  merge_group:
  # Safe here: the plan job checks the writer's permission, and no job with a write token runs the code.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]
  workflow_dispatch:
    inputs:
      pr:
        description: A pull request's number
      head:
        description: Or a branch, tag or commit. For a fork's pull request, its full SHA
      base:
        description: "A branch, tag or commit (default: the merge-base)"
      repository:
        description: Another repository, as OWNER/NAME. The report goes to an issue here
      suites:
        description: Only these suites
      runners:
        description: Only these runners
      grid:
        description: Axes to replace, such as n=48,64 type=q4_0

permissions: {}

jobs:
  plan:
    name: plan
    if: >-
      (github.event.action != 'edited' || github.event.changes.base) &&
      (github.event_name != 'issue_comment' ||
      (github.event.issue.pull_request && startsWith(github.event.comment.body, '/bench')))
    runs-on: ubuntu-latest
    timeout-minutes: 75 # outlasts a rate limit
    permissions:
      contents: read
      checks: write # the check on head
      pull-requests: write # the comment and the label
      issues: write # a reaction to a command
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - id: plan
        uses: __ACTION__
        with:
          command: ci plan --config __CONFIG__

  # Runs the code under test. Give it no secret, no write permission and no cache.
  bench:
    name: ${{ matrix.name }} # the report job finds it by this
    needs: plan
    if: needs.plan.outputs.plan != ''
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.matrix || '[{}]') }}
    runs-on: ${{ matrix.labels }}
    timeout-minutes: 340
    concurrency:
      group: kerneldelta-${{ matrix.group }}
      cancel-in-progress: true
    permissions:
      contents: read
    steps:
      - uses: __ACTION__
        with:
          command: ci bench --runner ${{ matrix.runner }} --shard ${{ matrix.shard }} --out ${RUNNER_TEMP}/kerneldelta
        env:
          KERNELDELTA_PLAN: ${{ needs.plan.outputs.plan }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.name }}
          path: ${{ runner.temp }}/kerneldelta
          overwrite: true

  # Watches the bench jobs in place of needing them, so that an offline runner holds up no other.
  report:
    name: report
    needs: plan
    if: needs.plan.outputs.plan != ''
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # the bench jobs and their artifacts
      checks: write # the check on head
      pull-requests: write # the comment and the label
      issues: write # the report on another repository's code
    steps:
      - uses: __ACTION__
        with:
          command: ci report --out ${RUNNER_TEMP}/kerneldelta
        env:
          KERNELDELTA_PLAN: ${{ needs.plan.outputs.plan }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: report
          path: ${{ runner.temp }}/kerneldelta
          overwrite: true
