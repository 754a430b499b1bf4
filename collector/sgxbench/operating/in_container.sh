#!/usr/bin/env bash
# Runs `sgxbench ARGUMENTS` in a container of IMAGE, as the caller, with the folder OUT as /results.
# docs/lab/docker.md gives the reason for each option. `--describe` prints the image's digest and
# commit instead. docker/sgxbench is a link to this file, and nights and sweeps use it too.
set -euo pipefail

# Tests lay out a host's files under another root.
root=${SGXBENCH_TEST_ROOT-}

# --mount takes a line of CSV, and unlike --volume it allows a colon in a path.
share() {
  local source=$1
  [[ $source == /* ]] || source=$PWD/$source
  options+=(--mount "type=bind,\"source=${source//\"/\"\"}\",target=$2")
}

if [[ -z ${IMAGE-} ]]; then
  echo "IMAGE is not set: set it to a tag that \`make images\` prints" >&2
  exit 2
fi
engine=$(docker info --format '{{.Name}} {{.SecurityOptions}}') || exit 125

inspect() {
  docker image inspect --format \
    '{{.Id}} {{index .Config.Labels "org.opencontainers.image.revision"}}' -- "$IMAGE"
}
if ! image=$(inspect 2> /dev/null); then
  [[ $IMAGE == sha256:* ]] || docker pull -- "$IMAGE" >&2 || exit 125
  image=$(inspect) || exit 125
fi
read -r id commit <<< "$image"
[[ $commit && $commit != "<no value>" ]] || commit=unknown
digest=$id
[[ $IMAGE != *@sha256:* ]] || digest=${IMAGE##*@}
if [[ ${1-} == --describe ]]; then
  echo "$digest $commit"
  exit
fi

# A rootless engine's root is the caller, and any other user would own files that the caller cannot.
user=$(id -u):$(id -g)
[[ $engine != *name=rootless* ]] || user=0:0

# The engine's name for its machine is right even where that is a guest, as with Docker Desktop.
options=(
  --rm --init --read-only --tmpfs /tmp --hostname "${engine%% *}" --user "${CONTAINER_USER:-$user}"
  --cap-drop ALL --cap-add SYS_NICE --security-opt no-new-privileges --env SGXBENCH_HOST
  --env "SGXBENCH_IMAGE_DIGEST=$digest" --env "SGXBENCH_IMAGE_COMMIT=$commit"
)
[[ -z ${CONTAINER_NAME-} ]] || options+=(--name "$CONTAINER_NAME")
[[ -t 0 && -t 1 && -t 2 ]] && options+=(--interactive --tty)

out=${OUT:-results}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sgxbench
lock=${SGXBENCH_LOCK:-/tmp/sgxbench.lock}
mkdir -p -- "$out" "$cache" || exit 2
[[ -e $lock ]] || (umask 333 && : >> "$lock") || [[ -e $lock ]] || exit 2
share "$out" /results
share "$cache" /cache/sgxbench
share "$lock" /run/sgxbench.lock,readonly
options+=(--env SGXBENCH_LOCK=/run/sgxbench.lock)

# What the host says of itself. An engine in a guest, as with Docker Desktop, has another OS.
if [[ $root || ${engine%% *} == "$HOSTNAME" ]]; then
  [[ ! -f $root/etc/os-release ]] || share /etc/os-release /run/host/os-release,readonly
fi
for file in "$root"/etc/sgxbench/*; do
  file=${file#"$root"}
  [[ ! -f $root$file || $file == */image ]] || share "$file" "$file,readonly"
done

config=${SGXBENCH_CONFIG:-sgxbench.toml}
if [[ ${SGXBENCH_CONFIG-} || -f $config ]]; then
  share "$config" /run/sgxbench.toml,readonly
  options+=(--env SGXBENCH_CONFIG=/run/sgxbench.toml)
fi

network=none
if [[ -e $root/dev/sgx_enclave ]]; then
  options+=(--device /dev/sgx_enclave --group-add "$(stat -L -c %g "$root/dev/sgx_enclave")")
  # With aesmd making the quotes, the container does not need /dev/sgx_provision.
  if [[ -e $root/var/run/aesmd/aesm.socket ]]; then
    share /var/run/aesmd /var/run/aesmd
    options+=(--env SGX_AESM_ADDR=1)
    # A quote's collateral comes from the PCCS that this file names, often on the host's loopback.
    if [[ -e $root/etc/sgx_default_qcnl.conf ]]; then
      share /etc/sgx_default_qcnl.conf /etc/sgx_default_qcnl.conf,readonly
      share /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt,readonly
      network=host
    fi
  fi
fi

if grep -qs seccomp "$root/sys/devices/system/cpu/vulnerabilities/spec_store_bypass"; then
  [[ ${1-} != run && ${1-} != measure ]] ||
    echo "this kernel disables store bypass under seccomp, which would leave no plain setting," \
      "so the container runs without seccomp" >&2
  case ${1-} in
    run | measure | doctor | hardware-check) options+=(--security-opt seccomp=unconfined) ;;
  esac
fi

exec docker run "${options[@]}" --network "$network" -- "${id:-$IMAGE}" "$@"
