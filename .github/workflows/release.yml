# A tag vVERSION pushes the images to ghcr.io. That with SGX needs the repository variables
# IMAGE_SDK_SHA256 and IMAGE_SGX_RUNTIME_SHA256 (see docker/build), or is left out with a warning.
name: Release images

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  images:
    name: Build and push
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write # To push to the repository owner's registry.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
        env:
          TOKEN: ${{ github.token }}
      - run: .github/release "$GITHUB_REF_NAME" "ghcr.io/$GITHUB_REPOSITORY_OWNER"
        env:
          SDK_SHA256: ${{ vars.IMAGE_SDK_SHA256 }}
          SGX_RUNTIME_SHA256: ${{ vars.IMAGE_SGX_RUNTIME_SHA256 }}
