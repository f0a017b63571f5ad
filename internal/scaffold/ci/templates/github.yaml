# Reviews each pull request with platen, publishes each merge, and proposes promotions.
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
  # A release archive of platen for Linux, and its checksum.
  PLATEN_URL: <% if .URL %><% quote .URL %><% else %>${{ vars.PLATEN_URL }}<% end %>
  PLATEN_SHA256: <% if .SHA256 %><% quote .SHA256 %><% else %>${{ vars.PLATEN_SHA256 }}<% end %>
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
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install platen
        run: |
          <% script "install" 10 %>
          echo "$tools" >> "$GITHUB_PATH"
      - uses: actions/cache/restore@v4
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
        uses: actions/upload-artifact@v4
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
      - uses: actions/download-artifact@v5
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

  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - name: Install platen
        run: |
          <% script "install" 10 %>
          echo "$tools" >> "$GITHUB_PATH"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/platen
          key: platen-${{ github.sha }}
          restore-keys: platen-
      - name: Publish
        run: |
          <% template "platen" . %> publish --push --source-branch <% .SourceBranch %><% template "target" . %><% template "limits" %>

  # A pull request that the job's own token opens starts no review. So set the secret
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
      - uses: actions/checkout@v5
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
