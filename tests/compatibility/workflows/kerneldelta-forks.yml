# A fork's own run cannot write a check. This one can: it says which command measures the fork.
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
      github.event.workflow_run.event == 'pull_request' &&
      (github.event.workflow_run.head_repository.full_name != github.repository ||
      startsWith(github.event.workflow_run.head_branch, 'dependabot/'))
    runs-on: ubuntu-latest
    timeout-minutes: 75 # outlasts a rate limit
    permissions:
      contents: read
      checks: write # the check on head
      pull-requests: write # marks an earlier push's comment as out of date
    steps:
      - uses: __ACTION__
        with:
          command: ci plan --config __CONFIG__
