# It checks nothing out: a lab host runs only the sgxbench and the image that `make provision` installed.
#
# Repository variables:
#   SGX_HOSTS        The hosts' names in the inventory, as in ["icelake1"]. Without it nothing runs.
#   SGXBENCH_URL     The dashboard. Its token is the secret SGXBENCH_TOKEN.
#   NIGHTLY_PROFILE  By default quick.
#   NIGHTLY_SUITES   As in `join scan`. By default all.
#
# A host has one job at a time, a night or a sweep, and GitHub keeps only the newest that waits. It also
# stops a public repository's schedule after 60 idle days. An organisation can limit the lab's runner
# group to this file, releases.yml and sweep.yml on main.
name: Nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  measure:
    name: Measure ${{ matrix.host }}
    if: github.ref == 'refs/heads/main' && vars.SGX_HOSTS != ''
    strategy:
      fail-fast: false
      matrix:
        host: ${{ fromJSON(vars.SGX_HOSTS) }}
    runs-on: [self-hosted, sgx, "${{ matrix.host }}"]
    concurrency:
      group: lab-host-${{ matrix.host }}
      cancel-in-progress: false
    timeout-minutes: 720
    steps:
      # With exec, a cancellation reaches sgxbench and not just the shell.
      # SUITES is split into words, which are neither patterns nor options.
      - run: |
          read -r -d '' -a suites <<< "${SUITES//,/ }" || true
          exec sgxbench nightly --profile "$PROFILE" -- "${suites[@]}"
        env:
          SUITES: ${{ vars.NIGHTLY_SUITES }}
          PROFILE: ${{ vars.NIGHTLY_PROFILE || 'quick' }}
          SGXBENCH_HOST: ${{ matrix.host }}
          SGXBENCH_URL: ${{ vars.SGXBENCH_URL }}
          SGXBENCH_TOKEN: ${{ secrets.SGXBENCH_TOKEN }}
      - run: ': "${SGXBENCH_URL:?the run is stored, but no dashboard is named: set this variable}"'
        env:
          SGXBENCH_URL: ${{ vars.SGXBENCH_URL }}
