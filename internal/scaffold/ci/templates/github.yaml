# Reviews each pull request with platen, publishes each merge, proposes promotions,
# and completes Renovate's pull requests.
name: platen

on:
  pull_request:
  push:
    branches: [<% quote .SourceBranch %>]
<%- if not .PublishBranch %>
    # What platen commits starts no run, whichever token pushes it.
    paths-ignore: [<% quote (join .Root "rendered/**") %>]
<%- end %>
  workflow_dispatch:
    inputs:
      wave: {description: The wave to promote, required: true}
  # To propose a promotion regularly, name the wave in the variable PROMOTE_WAVE and add:
  # schedule: [{cron: "0 6 * * 1-5"}]

permissions: {}

env:
<%- if .InstallsRelease %>
  <% script "release variables" 2 %>
<%- else %>
  # A release archive of platen for Linux, and its checksum.
  PLATEN_URL: <% if .URL %><% quote .URL %><% else %>${{ vars.PLATEN_URL }}<% end %>
  PLATEN_SHA256: <% if .SHA256 %><% quote .SHA256 %><% else %>${{ vars.PLATEN_SHA256 }}<% end %>
<%- end %>
  # Which variables platen may send to which chart servers, such as CHARTS_TOKEN=charts.example.com.
  PLATEN_CREDENTIAL_HOSTS: ${{ vars.PLATEN_CREDENTIAL_HOSTS || 'none' }}
  # What one platen command may take. Past either, it fails and changes nothing.
  RENDER_TIMEOUT: 5m
  RENDER_MAX_MEMORY: 3Gi
<%- if .PublishesChanges %>
  # Clusters that may be emptied, with commas between them. Flux deletes all that they run.
  REMOVE_CLUSTERS: ""
<%- end %>

concurrency:
  group: platen-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # This job evaluates what anyone may have written, so it can only read and has no secret.
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      page: ${{ steps.upload.outputs.artifact-url }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install platen
        run: |
          <% script "install" 10 %>
          echo "$tools" >> "$GITHUB_PATH"
      - uses: actions/cache/restore@v5
        with:
          path: ~/.cache/platen
          key: platen-${{ github.sha }}
          restore-keys: platen-
      - name: Diff
        env:
          BASE: refs/remotes/origin/${{ github.base_ref }}
          REPORT: ${{ runner.temp }}/report
        run: |
          <% script "diff" 10 %>
          cat "$REPORT/diff.md" >> "$GITHUB_STEP_SUMMARY"
      - id: upload
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: platen-diff
          path: ${{ runner.temp }}/report
          overwrite: true
      - name: Check
        if: ${{ !cancelled() }}
        run: |
          <% script "check" 10 %>

  # This job can write, so it checks nothing out. A fork gets the review's summary instead.
  comment:
    needs: review
    if: ${{ !cancelled() && needs.review.outputs.page && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: platen-diff
      - name: Keep one comment up to date
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          PAGE: ${{ needs.review.outputs.page }}
        run: |
          api() { curl --fail --silent --show-error --header "Authorization: Bearer $TOKEN" --header 'Content-Type: application/json' "$@"; }
          issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          comments="$issues/$NUMBER/comments"
          me='github-actions[bot]'
          <% script "find comment" 10 %>
          if [ -n "$id" ]; then
            api --request PATCH --data-binary @comment.json "$issues/comments/$id" > /dev/null
          else
            api --data-binary @comment.json "$comments" > /dev/null
          fi

  # Renovate changes a version, and platen.lock must follow. This job evaluates the new
  # chart, so it can only read. It leaves a patch for the next job.
  bot-render:
    if: github.event.pull_request.head.repo.full_name == github.repository && startsWith(github.head_ref, 'renovate/')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - name: Install platen
        run: |
          <% script "install" 10 %>
          echo "$tools" >> "$GITHUB_PATH"
      - name: Render
        env:
          PATCH: ${{ runner.temp }}/platen.patch
        run: |
          <% script "bot render" 10 %>
      - uses: actions/upload-artifact@v7
        with:
          name: platen-patch
          path: ${{ runner.temp }}/platen.patch
          overwrite: true

  # This job can write, so it does not run platen. It pushes only if the branch has not moved.
  # After a push with the job's own token, the next review waits for approval. To avoid that,
  # set the secret PLATEN_BOT_TOKEN to a token that may write contents.
  bot-push:
    needs: bot-render
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          token: ${{ secrets.PLATEN_BOT_TOKEN || github.token }}
      - uses: actions/download-artifact@v8
        with:
          name: platen-patch
          path: ${{ runner.temp }}
      - name: Push
        env:
          BRANCH: ${{ github.head_ref }}
          PATCH: ${{ runner.temp }}/platen.patch
        run: |
          <% script "bot commit" 10 %>
          git push --force-with-lease="$lease" origin "HEAD:refs/heads/$BRANCH"

  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - name: Install platen
        run: |
          <% script "install" 10 %>
          echo "$tools" >> "$GITHUB_PATH"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/platen
          key: platen-${{ github.sha }}
          restore-keys: platen-
      - name: Publish
        run: |
          <% template "platen" . %> publish --push --source-branch <% .SourceBranch %><% template "target" . %><% template "limits" %>

  # The job's own token may open a pull request only if the repository's settings for Actions
  # allow it, and the review then waits for approval. To avoid both, set the secret
  # PLATEN_PROMOTE_TOKEN to a token that may write contents and pull requests.
  promote:
    if: github.event_name == 'workflow_dispatch' || github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      pull-requests: write
    env:
      PROMOTE_WAVE: ${{ inputs.wave || vars.PROMOTE_WAVE }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: <% quote .SourceBranch %>
          token: ${{ secrets.PLATEN_PROMOTE_TOKEN || github.token }}
      - name: Install platen
        run: |
          <% script "install" 10 %>
          echo "$tools" >> "$GITHUB_PATH"
      - name: Promote
        env:
          TOKEN: ${{ secrets.PLATEN_PROMOTE_TOKEN || github.token }}
        run: |
          <% script "promote" 10 %>
          git push --force origin "HEAD:refs/heads/$branch"
          api() { curl --fail --silent --show-error --header "Authorization: Bearer $TOKEN" --header 'Content-Type: application/json' "$@"; }
          pulls="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pulls"
          open=$(api "$pulls?head=${GITHUB_REPOSITORY%%/*}:$branch")
          if [ "$(printf '%s' "$open" | jq length)" -eq 0 ]; then
            jq --null-input --arg title "$title" --arg head "$branch" '{$title, $head, base: <% quote .SourceBranch %>}' | api --data-binary @- "$pulls" > /dev/null
          fi
