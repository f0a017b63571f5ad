include:
  - local: .gitlab/platen.yml

# These rules keep one push from starting two pipelines, whatever jobs you add.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # A branch with a merge request has that request's pipeline.
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_COMMIT_BRANCH != <% quote .SourceBranch %>
      when: never
    # So does a promotion, whose merge request is opened by its push.
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH =~ /^platen\/promote-/
      when: never
    # The render that platen publishes belongs to the pipeline that made it.
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_COMMIT_AUTHOR =~ /^platen </
      when: never
    - when: always
