name: download-artifact
description: A stand-in that takes artifacts from the fake GitHub.
inputs:
  name: {default: ""}
  pattern: {default: "*"}
  path: {default: .}
runs:
  using: composite
  steps:
    - shell: python3 {0}
      env:
        PATTERN: ${{ inputs.name || inputs.pattern }}
        FOLDER: ${{ inputs.path }}
      run: |
        import fnmatch, io, json, os, urllib.request, zipfile
        url = os.environ["GITHUB_API_URL"] + "/_artifacts/"
        names = fnmatch.filter(json.load(urllib.request.urlopen(url)), os.environ["PATTERN"])
        for name in names:
            folder = os.path.join(os.environ["FOLDER"], name if len(names) > 1 else "")
            zipfile.ZipFile(io.BytesIO(urllib.request.urlopen(url + name).read())).extractall(folder)
