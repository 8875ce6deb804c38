name: kerneldelta
description: Runs one kerneldelta command, such as a step of the pull request bot.
inputs:
  command:
    description: >-
      What follows `kerneldelta`, such as `ci plan`. It is split as a shell would, and then each
      `${NAME}` is filled in from the environment, so a value is always one argument.
    required: true
  token:
    description: The job's GITHUB_TOKEN, or an App's or a person's token. Builds and probes are not given it.
    default: ${{ github.token }}
outputs:
  plan:
    description: What a planning command pinned, for the later jobs. Empty when there is nothing to measure.
    value: ${{ steps.run.outputs.plan }}
  matrix:
    description: The jobs that a planning command asks for, as JSON.
    value: ${{ steps.run.outputs.matrix }}
  verdict:
    description: The verdict of a reporting command.
    value: ${{ steps.run.outputs.verdict }}
runs:
  using: composite
  steps:
    # A step of its own, so that neither pip nor a package sees the token.
    # Python is the shell, so that a Windows runner needs no bash.
    - shell: ${{ runner.os == 'Windows' && 'python' || 'python3' }} -I {0}
      env:
        KERNELDELTA_COMMAND: ${{ inputs.command }}
      run: |
        import os, runpy
        runpy.run_path(os.environ["GITHUB_ACTION_PATH"] + "/bot/github/bootstrap.py")["install"]()
    - id: run
      shell: ${{ runner.os == 'Windows' && 'python' || 'python3' }} -I {0}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        KERNELDELTA_COMMAND: ${{ inputs.command }}
      run: |
        import os, runpy
        runpy.run_path(os.environ["GITHUB_ACTION_PATH"] + "/bot/github/bootstrap.py", run_name="__main__")
