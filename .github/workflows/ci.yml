# The repository variable SDK_SHA256 is the checksum of Intel's SDK for Ubuntu 24.04. Without it no
# enclave is tested, and the job warns.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: Lint and test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          # Tests run the first release from the history.
          fetch-depth: 0
      - run: .github/check
        env:
          SDK_SHA256: ${{ vars.SDK_SHA256 }}

  containers:
    name: Build the images, and provision a container
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: make test-containers
