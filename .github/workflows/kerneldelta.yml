# As `kerneldelta init` writes it, but the action is this repository itself.
# Measures pull requests, obeys /bench comments, and compares revisions on request.
name: kerneldelta
# If a command's run is cut short, kerneldelta-forks.yml finds its pull request by this name.
run-name: >-
  ${{ !inputs.repository && (github.event.issue.number || inputs.pr) &&
  format('Pull request {0}', github.event.issue.number || inputs.pr) || '' }}

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, labeled, edited] # edited, for a change of base
  merge_group:
  push: # keeps the default branch built, and ignores the others
    branches: [main, master, develop]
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
      (github.event.action != 'labeled' || github.event.label.name == 'bench') &&
      (github.event_name != 'issue_comment' ||
      (github.event.issue.pull_request && startsWith(github.event.comment.body, '/bench')))
    runs-on: ubuntu-24.04
    timeout-minutes: 75 # outlasts a rate limit
    permissions:
      contents: read
      statuses: write # the gate on head
      checks: write # the report beside it
      pull-requests: write # the comment and the label
      issues: write # a reaction to a command
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }} # the bot never comes from a pull request
          persist-credentials: false
      - id: plan
        uses: ./ # zizmor: ignore[self-repository] act and actionlint do not know `$/` yet
        with:
          command: ci plan --config .github/kerneldelta.toml --gate status

  # Each runner has a workflow of its own, so that no hosted job waits and an offline runner holds up no other.
  runner:
    name: ${{ matrix.runner }}
    needs: plan
    if: needs.plan.outputs.plan != ''
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.matrix || '[{}]') }}
    permissions: # the most that its jobs may ask for
      contents: read
      actions: read
      statuses: write
      checks: write
      pull-requests: write
      issues: write
    uses: ./.github/workflows/kerneldelta-runner.yml # zizmor: ignore[self-repository] act does not know `$/` yet
    with:
      plan: ${{ needs.plan.outputs.plan }}
      name: ${{ matrix.name }}
      runner: ${{ matrix.runner }}
      shard: ${{ matrix.shard }}
      labels: ${{ toJSON(matrix.labels) }}
      group: ${{ matrix.group }}
      compile_on: ${{ matrix.compile_on || '' }}
