name: upload-artifact
description: A stand-in that hands one folder to the fake GitHub.
inputs:
  name: {default: artifact}
  path: {required: true}
runs:
  using: composite
  steps:
    - shell: python3 {0}
      env:
        ARTIFACT: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: |
        import os, shutil, tempfile, urllib.request
        if os.path.isdir(os.environ["FOLDER"]):
            with tempfile.TemporaryDirectory() as scratch:
                content = open(shutil.make_archive(scratch + "/a", "zip", os.environ["FOLDER"]), "rb").read()
            url = os.environ["GITHUB_API_URL"] + "/_artifacts/" + os.environ["ARTIFACT"]
            urllib.request.urlopen(urllib.request.Request(url, content, method="PUT"))
