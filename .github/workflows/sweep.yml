# It runs on a controller, since a runner's job fails when its own host reboots.
# Its store is ~/sweeps/results.db. The job ends after 23 hours: start it again to resume.
# The repository variable SWEEP_INVENTORY is the inventory's path there, by default ~/inventory.yml.
# The runner's user needs the hosts' SSH key, and ANSIBLE_VAULT_PASSWORD_FILE in the runner's .env.
name: Microcode sweep

on:
  workflow_dispatch:
    inputs:
      host:
        description: The host, as the inventory names it
        required: true
      releases:
        description: The baseline, then the others, such as 20250512 20250812
      headline:
        description: Only the headline series
        type: boolean
      budget:
        description: The most hours that it may take, up to 20. Without it, 8
      rounds:
        description: A fixed number of rounds, in place of a budget
      profile:
        description: How large each run is
        type: choice
        options: [quick, smoke, claims, paper]
      tolerance:
        description: How many percent worse a release may be
        default: "3"
      image:
        description: A Docker image that the host has or can pull, in place of the provisioned one
      plan:
        description: Only forecast the boots and hours
        type: boolean
      abandon:
        description: Only restore the pin of an unfinished sweep
        type: boolean

permissions:
  contents: read

jobs:
  sweep:
    name: Sweep ${{ inputs.host }}
    if: github.ref == 'refs/heads/main'
    runs-on: [self-hosted, sgx-controller]
    concurrency:
      group: lab-host-${{ inputs.host }}
      cancel-in-progress: false
    timeout-minutes: 1380
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: make build ops-tools
      # The store and the inventory lie outside the checkout, which each job cleans.
      - run: >-
          exec .venv/bin/sgxbench sweep --host "$HOST" --profile "$PROFILE"
          --tolerance "$TOLERANCE" --inventory "${INVENTORY:-$HOME/inventory.yml}"
          --db "$HOME/sweeps/results.db" ${HEADLINE:+--headline} ${BUDGET:+--budget="$BUDGET"}
          ${ROUNDS:+--rounds="$ROUNDS"} ${IMAGE:+--image="$IMAGE"} ${PLAN:+--plan}
          ${ABANDON:+--abandon} -- "$RELEASES"
        env:
          HOST: ${{ inputs.host }}
          RELEASES: ${{ inputs.releases }}
          HEADLINE: ${{ inputs.headline && 'yes' || '' }}
          BUDGET: ${{ inputs.budget }}
          IMAGE: ${{ inputs.image }}
          PLAN: ${{ inputs.plan && 'yes' || '' }}
          ROUNDS: ${{ inputs.rounds }}
          PROFILE: ${{ inputs.profile }}
          TOLERANCE: ${{ inputs.tolerance }}
          ABANDON: ${{ inputs.abandon && 'yes' || '' }}
          INVENTORY: ${{ vars.SWEEP_INVENTORY }}
      - if: ${{ !cancelled() && !inputs.abandon && !inputs.plan && vars.SGXBENCH_URL != '' }}
        run: .venv/bin/sgxbench push --db "$HOME/sweeps/results.db" -- "$SGXBENCH_URL"
        env:
          SGXBENCH_URL: ${{ vars.SGXBENCH_URL }}
          SGXBENCH_TOKEN: ${{ secrets.SGXBENCH_TOKEN }}
