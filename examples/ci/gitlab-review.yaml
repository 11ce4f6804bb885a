# Posts what a merge request does to the cluster, as a comment. It needs no access to a cluster.
#
# The image needs `pkg`, `git` and `curl`. REVIEW_TOKEN is a project access token with the scope `api`.
review:
  rules:
  - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
  - pkg compare ./clusters/prod --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --follow -o markdown > /tmp/review.md
  - >-
    curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $REVIEW_TOKEN"
    --data-urlencode body@/tmp/review.md
    "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
