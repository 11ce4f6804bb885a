# Checks the packages in packages/ on every pull request. Add a step that puts pkg on PATH.
name: packages
on: [pull_request]
permissions:
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
        - package: logging
        - package: pkg-controller
        # A package that requires values needs them for lint too.
        - package: webapp
          flags: --set database.existingSecret=database
    steps:
    - uses: actions/checkout@v4
    - run: pkg fmt --check packages/${{ matrix.package }}
    - id: lint
      run: pkg lint packages/${{ matrix.package }} ${{ matrix.flags }} --kube-version 1.34 -o sarif > lint.sarif
    - if: ${{ !cancelled() && steps.lint.outcome != 'skipped' }}
      uses: github/codeql-action/upload-sarif@v3
      with:
        sarif_file: lint.sarif
        category: ${{ matrix.package }}
