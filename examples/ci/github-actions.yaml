# Checks the packages in packages/ on every pull request. Add a step that puts pkg on PATH.
name: packages
on: [pull_request]
permissions:
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v4
    - run: pkg fmt --check packages/*/
    - id: lint
      run: pkg lint packages/*/ --kube-version 1.34 -o sarif > lint.sarif
    - if: ${{ !cancelled() && steps.lint.outcome != 'skipped' }}
      uses: github/codeql-action/upload-sarif@v3
      with:
        sarif_file: lint.sarif
