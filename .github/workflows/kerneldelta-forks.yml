# As `kerneldelta init` writes it, but the action is this repository itself.
# Sets the gate where kerneldelta.yml could not: a fork's run cannot write, and a run may be cut short.
name: kerneldelta forks

on:
  # Safe here: the job fetches and runs nothing of the fork's, and reads none of its artifacts.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [kerneldelta]
    types: [completed]

permissions: {}

jobs:
  plan:
    name: status
    if: >-
      github.event.workflow_run.conclusion != 'skipped' &&
      (github.event.workflow_run.conclusion != 'success' ||
      (github.event.workflow_run.event == 'pull_request' &&
      (github.event.workflow_run.head_repository.full_name != github.repository ||
      startsWith(github.event.workflow_run.head_branch, 'dependabot/'))))
    runs-on: ubuntu-24.04
    timeout-minutes: 75 # outlasts a rate limit
    permissions:
      contents: read
      statuses: write # the gate on head
      checks: write # the report beside it
      pull-requests: write # marks an earlier push's comment as out of date
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }} # the bot never comes from a pull request
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] act and actionlint do not know `$/` yet
        with:
          command: ci plan --config .github/kerneldelta.toml --gate status
