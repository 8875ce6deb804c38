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
      - uses: __ACTION__
        with:
          command: ci plan --config __CONFIG__ --gate status
