name: checkout
description: A stand-in that clones from the fake GitHub, and keeps no credentials.
inputs:
  fetch-depth: {default: "1"}
  persist-credentials: {default: "false"}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        DEPTH: ${{ inputs.fetch-depth }}
        TOKEN: ${{ github.token }}
      run: |
        login="Authorization: Basic $(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)"
        [ "$DEPTH" = 0 ] || depth="--depth=$DEPTH"
        git -c http.extraheader="$login" clone --quiet $depth "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
