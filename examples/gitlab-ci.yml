# Builds and verifies firmware on every merge request. Copy it to .gitlab-ci.yml, and set the variables.
variables:
  L1GNN_SOURCE: git+https://gitlab.example.org/trigger/l1gnn.git  # your clone, at a tag
  MODEL: llpnet  # or your model's file
  TARGET: vu13p  # or your target file
  L1GNN_CACHE: $CI_PROJECT_DIR/.l1gnn-cache

firmware:
  image: python:3.11  # has make and g++
  cache:
    key: l1gnn-$CI_RUNNER_ID-$CI_CONCURRENT_PROJECT_ID  # the tools serve only at one path
    paths: [.l1gnn-cache/tools]
  before_script:
    - pip install "$L1GNN_SOURCE"
    - l1gnn doctor
  script:
    - l1gnn synth "$MODEL" --target "$TARGET" -o build/firmware
  allow_failure:
    exit_codes: 3  # over budget is a warning; remove this to make it a failure
  artifacts:
    when: always
    expose_as: Firmware report
    paths: [build/firmware/report.html, build/firmware/report.md, build/firmware/report.json]
    reports:
      junit: build/firmware/junit.xml
