self-hosted-runner:
  labels: [sgx, sgx-controller]
