# Notices Intel's new microcode releases, and may have sweep.yml try one on a canary. It pins nothing.
#
# Repository variables:
#   WATCH_RELEASES    true turns it on. It also needs SGXBENCH_URL, and the secret SGXBENCH_TOKEN.
#   CANARY_HOST       A host that may be rebooted. Without it nothing is swept.
#   CANARY_HEADLINE   true sweeps only the headline series.
#   CANARY_TOLERANCE  In percent, for the sweep's own verdict. By default 3.
#
# ~/sweeps/noticed.json on the controller keeps a release from being swept twice. A canary that has
# stopped reporting, or whose revision is in no release, is not swept.
name: New microcode releases

on:
  schedule:
    - cron: "29 9 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: microcode-releases

jobs:
  notice:
    name: Read Intel's repository
    if: github.ref == 'refs/heads/main' && vars.WATCH_RELEASES == 'true'
    runs-on: [self-hosted, sgx-controller]
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      releases: ${{ steps.notice.outputs.releases }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: make build
      # It is bare, and is only read as data.
      - run: >-
          git clone --quiet --bare
          https://github.com/intel/Intel-Linux-Processor-Microcode-Data-Files "$RUNNER_TEMP/intel"
      - id: notice
        run: |
          : "${SGXBENCH_URL:?the dashboard knows the hosts: set this variable}"
          .venv/bin/sgxbench releases --update "$RUNNER_TEMP/intel" --url "$SGXBENCH_URL" \
            --db "$HOME/sweeps/results.db" --json > "$RUNNER_TEMP/fleet.json"
          .venv/bin/python .github/notice_releases.py "$RUNNER_TEMP/fleet.json" \
            "$HOME/sweeps/noticed.json"
        env:
          CANARY_HOST: ${{ vars.CANARY_HOST }}
          SGXBENCH_URL: ${{ vars.SGXBENCH_URL }}
          SGXBENCH_TOKEN: ${{ secrets.SGXBENCH_TOKEN }}

  # On a hosted runner, so that no machine of the lab's holds a token that starts workflows.
  canary:
    name: Start the canary's sweep
    needs: notice
    if: needs.notice.outputs.releases != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: write # to start sweep.yml
    steps:
      - run: >-
          gh workflow run sweep.yml --ref main --raw-field host="$HOST"
          --raw-field releases="$RELEASES" --raw-field profile="$PROFILE"
          --raw-field headline="$HEADLINE" --raw-field tolerance="$TOLERANCE"
        env:
          HOST: ${{ vars.CANARY_HOST }}
          RELEASES: ${{ needs.notice.outputs.releases }}
          PROFILE: ${{ vars.NIGHTLY_PROFILE || 'quick' }}
          HEADLINE: ${{ vars.CANARY_HEADLINE == 'true' }}
          TOLERANCE: ${{ vars.CANARY_TOLERANCE || '3' }}
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
