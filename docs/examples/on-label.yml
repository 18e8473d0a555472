# A job that runci starts by adding a label. Save this as .github/workflows/gpu.yml, and put in runci.yml:
#
#   jobs:
#     gpu: {label: ci/gpu, workflow: gpu.yml}
#
# Anyone with triage access can add the label too, and so start the job.
name: GPU

on:
  pull_request:
    # Without `synchronize`, a push starts nothing, so each new commit has to be asked for.
    types: [labeled]

# The job runs the pull request's code, so its token only reads.
permissions:
  contents: read

# There is no `concurrency` here on purpose. Every label starts a run of this workflow, and in a group
# shared by the pull request, the run for an unrelated label would cancel the real one.

jobs:
  gpu:
    # Test the label that was just added. The pull request's list of labels would match on any later label too.
    if: github.event.label.name == 'ci/gpu'
    runs-on: ubuntu-latest # replace with your GPU runner's label
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: make test-gpu
