# Reviews each merge request with platen, publishes each merge, proposes promotions,
# and completes Renovate's merge requests.
#
# The jobs push with their own token. Allow that under Settings > CI/CD > Job token
# permissions, or set access tokens as masked CI/CD variables:
#   PLATEN_PUSH_TOKEN     scope write_repository, a role that may push to <% or .PublishBranch .SourceBranch %>; protected
#   PLATEN_BOT_TOKEN      scope write_repository, role Developer; for Renovate's branches
# The diff is an artifact of the review. For a comment too, set:
#   PLATEN_COMMENT_TOKEN  scope api, role Reporter

.platen:
  image: alpine:3
  timeout: 30m
  variables:
<%- if .InstallsRelease %>
    <% script "release variables" 4 %>
<%- else %>
    # A release archive of platen for Linux, and its checksum. CI/CD variables of these names win.
    PLATEN_URL: <% quote .URL %>
    PLATEN_SHA256: <% quote .SHA256 %>
<%- end %>
    # Which variables platen may send to which chart servers, such as CHARTS_TOKEN=charts.example.com.
    # Set it as a CI/CD variable, which wins over this file.
    PLATEN_CREDENTIAL_HOSTS: none
    # What one platen command may take. Past either, it fails and changes nothing.
    RENDER_TIMEOUT: 5m
    RENDER_MAX_MEMORY: 3Gi
<%- if .PublishesChanges %>
    # Clusters that may be emptied, with commas between them. Flux deletes all that they run.
    REMOVE_CLUSTERS: ""
<%- end %>
    PLATEN_CACHE_DIR: $CI_PROJECT_DIR/.platen-cache
  cache:
    key: platen
    paths: [.platen-cache]
  before_script:
    - apk add --no-cache curl git
    - |
      <% script "install" 6 %>
      export PATH="$tools:$PATH"

platen:review:
  extends: .platen
  stage: test
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    REPORT: platen-diff
  script:
    - |
      BASE=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
      <% script "diff" 6 %>
    - |
      <% script "check" 6 %>
  artifacts:
    when: always
    expose_as: platen diff
    paths: [platen-diff/]

# This job has a token, so it checks nothing out, and does not run for a fork.
platen:comment:
  image: alpine:3
  stage: test
  needs: ["platen:review"]
  interruptible: true
  resource_group: platen-comment-$CI_MERGE_REQUEST_IID
  rules:
    - if: $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID && $PLATEN_COMMENT_TOKEN
      when: always
  variables:
    GIT_STRATEGY: none
    PAGE: $CI_PIPELINE_URL
  before_script:
    - apk add --no-cache curl jq
  script:
    - |
      cd platen-diff
      api() { curl --fail --silent --show-error --header "Authorization: Bearer $PLATEN_COMMENT_TOKEN" --header 'Content-Type: application/json' "$@"; }
      comments="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      api "$CI_API_V4_URL/user" > user.json
      me=$(jq --raw-output .username user.json)
      <% script "find comment" 6 %>
      if [ -n "$id" ]; then
        api --request PUT --data-binary @comment.json "$comments/$id" > /dev/null
      else
        api --data-binary @comment.json "$comments" > /dev/null
      fi

.platen-bot:
  stage: test
  interruptible: true
  rules:
    - if: $CI_MERGE_REQUEST_SOURCE_BRANCH_NAME =~ /^renovate\// && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID && $CI_MERGE_REQUEST_EVENT_TYPE != "merge_train"
  variables:
    PATCH: platen.patch

# Renovate changes a version, and platen.lock must follow. This job evaluates the new
# chart, and leaves a patch for the next job.
platen:bot-render:
  extends: [.platen, .platen-bot]
  script:
    - |
      <% script "gitlab bot checkout" 6 %>
      <% script "bot render" 6 %>
  artifacts:
    paths: [platen.patch]

# This job does not run platen. It pushes only if the branch has not moved.
platen:bot-push:
  extends: .platen-bot
  image: alpine:3
  needs: ["platen:bot-render"]
  before_script:
    - apk add --no-cache git
  script:
    - |
      BRANCH=$CI_MERGE_REQUEST_SOURCE_BRANCH_NAME
      <% script "gitlab bot checkout" 6 %>
      <% script "bot commit" 6 %>
      export PLATEN_PUSH_TOKEN="$PLATEN_BOT_TOKEN"
      <% script "gitlab login" 6 %>
      git push --force-with-lease="$lease" "$remote" "HEAD:refs/heads/$BRANCH"

platen:publish:
  extends: .platen
  stage: deploy
  interruptible: false
  resource_group: platen-publish
  rules:
    # What platen commits starts no further publish.
    - if: $CI_COMMIT_BRANCH == <% quote .SourceBranch %> && $CI_COMMIT_AUTHOR !~ /^platen </
  variables:
    GIT_AUTHOR_NAME: platen
  script:
    # A credential helper keeps the token out of URLs, command lines and files.
    - |
      <% script "gitlab login" 6 %>
      <% template "platen" . %> publish --push --remote "$remote" --source-branch <% .SourceBranch %><% template "target" . %><% template "limits" %>

# Start a pipeline with the variable PROMOTE_WAVE, by hand or on a schedule. That takes the
# role under Settings > CI/CD > Variables > Minimum role to use pipeline variables.
platen:promote:
  extends: .platen
  stage: deploy
  resource_group: platen-promote
  rules:
    - if: $CI_COMMIT_BRANCH == <% quote .SourceBranch %> && $PROMOTE_WAVE
  script:
    - |
      <% script "promote" 6 %>
      <% script "gitlab login" 6 %>
      git push --force -o merge_request.create -o merge_request.target=<% .SourceBranch %> -o merge_request.remove_source_branch "$remote" "HEAD:refs/heads/$branch"
