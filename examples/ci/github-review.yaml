# Posts what a pull request does to the cluster, as a comment that each push updates. It needs no access to a cluster.
#
# The runner needs `pkg` on its PATH. A pull request from a fork has no right to comment, so the review is also the
# job's summary.
name: review
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v4
      with:
        # The commit is the merge of the pull request into its base, which is therefore its first parent.
        fetch-depth: 2
        persist-credentials: false
    - run: |
        pkg compare ./clusters/prod --base HEAD^1 --follow -o markdown > "$RUNNER_TEMP/review.md"
        cat "$RUNNER_TEMP/review.md" >> "$GITHUB_STEP_SUMMARY"
    - if: github.event.pull_request.head.repo.full_name == github.repository
      run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/review.md" --edit-last --create-if-none
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
