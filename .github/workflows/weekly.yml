# What takes too long for every push.
name: Weekly

on:
  schedule:
    - cron: "43 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: weekly-${{ github.ref }}

jobs:
  compilers:
    name: Build with ${{ matrix.compiler }}, and check the answers
    strategy:
      fail-fast: false
      matrix:
        compiler: [g++-11, g++-13]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      COMPILERS: ${{ matrix.compiler }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: sudo apt-get update -qq && sudo apt-get install -qq --yes python3-venv "$COMPILERS"
      - run: make test-compilers

  threads:
    name: Run 16 and 32 threads on two emulated nodes
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      # The guest's kernel comes from Debian's package lists.
      - run: |
          docker run --rm --volume "$PWD:/checkout" --workdir /checkout debian:12-slim sh -ec '
            apt-get update -qq
            apt-get install -qq --yes --no-install-recommends g++ make python3-venv qemu-system-x86
            make test-threads'

  debian-13:
    name: Build the images on Debian 13, and provision a container of it
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: make test-containers
        env:
          SGXBENCH_TEST_BASE_IMAGE: debian:13-slim

  newcomer:
    name: Test with only g++, make and python3-venv, and without root
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: |
          docker run --rm --init --volume "$PWD:/checkout:ro" debian:12-slim sh -ec '
            apt-get update -qq
            apt-get install -qq --yes --no-install-recommends g++ make python3-venv
            useradd --create-home newcomer
            su --login newcomer --command "cp -R /checkout sgxbench && make -C sgxbench test"'

  rehearsal:
    name: Rehearse the lab
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --yes --no-install-recommends \
            debian-archive-keyring fakeroot iucode-tool mmdebstrap python3-venv qemu-system-x86
      - run: sudo make rehearse
      - if: failure()
        run: sudo tail --lines 200 rehearsal/logs/*.log
