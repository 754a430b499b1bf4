#!/usr/bin/env bash
# Runs `sgxbench ARGUMENTS` in a container of IMAGE, as the caller, with the folder OUT as /results.
# `--describe` prints the image's digest and commit instead. A run records both, but as no facts.
# docker/sgxbench is a link to this file, and nights and sweeps use it too.
set -euo pipefail

# Tests lay out a host's files under another root.
root=${SGXBENCH_TEST_ROOT-}

# share SOURCE TARGET [readonly]. Docker refuses a target that comes twice.
# --mount takes a line of CSV, and unlike --volume it allows a colon in a path.
share() {
  local source=$1 target="\"target=${2//\"/\"\"}\""
  [[ $source == /* ]] || source=$PWD/$source
  [[ ${options[*]} == *",$target"* ]] ||
    options+=(--mount "type=bind,\"source=${source//\"/\"\"}\",$target${3:+,$3}")
}

# As sgxbench reads a folder's name: `..` drops a word, and a link keeps its own name.
absolute() { (unset CDPATH && cd -P . && cd -- "$1" 2> /dev/null && pwd); }

# share_suites FOLDER TARGET. A folder is a suite, or holds suites and more that stays outside.
share_suites() {
  local file
  if [[ -f $1/suite.toml ]]; then
    share "$1" "$2" readonly
    return
  fi
  for file in "$1"/*/suite.toml; do
    if [[ ! -f $file ]]; then
      echo "sgxbench: '$1' is named as a suite, but is no folder with a suite.toml" >&2
      exit 2
    fi
    file=${file%/*}
    share "$file" "$2/${file##*/}" readonly
  done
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
user=${CONTAINER_USER:-$user}

# The engine's name for its machine is right even where that is a guest, as with Docker Desktop.
# A series belongs to a host, and Docker would make up a name each time.
# Without SYS_NICE, the seccomp profile refuses the calls that place memory on a NUMA node.
options=(
  --rm --init --read-only --tmpfs /tmp --hostname "${engine%% *}" --user "$user"
  --cap-drop ALL --cap-add SYS_NICE --security-opt no-new-privileges --env SGXBENCH_HOST
  --env "SGXBENCH_IMAGE_DIGEST=$digest" --env "SGXBENCH_IMAGE_COMMIT=$commit"
)
# Root hands a server and its files to nobody, reads its log, and ends it.
if [[ $user == 0:* ]]; then
  for right in CHOWN DAC_OVERRIDE KILL SETGID SETUID; do options+=(--cap-add "$right"); done
fi

# The suites lie at the host's own paths, and so does the configuration that names them.
config=${SGXBENCH_CONFIG:-sgxbench.toml}
if [[ ${SGXBENCH_CONFIG-} || -f $config ]]; then
  if [[ ! -e $config ]]; then
    echo "sgxbench: bad value '$config' in SGXBENCH_CONFIG: there is no such file" >&2
    exit 2
  fi
  seen_as=$(absolute "$(dirname -- "$config")")
  seen_as=${seen_as%/}/${config##*/}
  share "$config" "$seen_as" readonly
  options+=(--env "SGXBENCH_CONFIG=$seen_as")
  # This host may have no Python, so the image reads the TOML. One that is too old gives status 1.
  if grep -qwE -- 'suites|releases' "$config"; then
    named=$(docker run "${options[@]}" --network none --entrypoint python -- "${id:-$IMAGE}" \
      -I -m sgxbench.operating._configured "$seen_as" "$HOME") || [[ $? == 1 ]] || exit
    while read -r key && IFS= read -r path && IFS= read -r target; do
      if [[ $key == suites ]]; then
        share_suites "$path" "$target"
      elif [[ -f $path ]]; then
        share "$path" "$target" readonly
      fi
    done <<< "$named"
  fi
fi

suites=
provisioned=$root/opt/sgxbench-suites
[[ -d $provisioned ]] || provisioned=
while IFS= read -r -d : folder; do
  [[ $folder ]] || continue
  [[ $folder != \~/* ]] || folder=$HOME${folder#\~}
  path=$(absolute "$folder") || path=$folder
  share_suites "$path" "${path//:/_}"
  suites+=${suites:+:}${path//:/_}
done <<< "$provisioned:${SGXBENCH_SUITES-}:"
[[ -z $suites ]] || options+=(--env "SGXBENCH_SUITES=$suites")

for word in "$@"; do
  if [[ $word == --counters ]]; then
    # Without PERFMON, the seccomp profile refuses perf_event_open.
    # Older engines do not know the capability. There the counters are skipped, with the reason.
    version=$(docker version --format '{{.Server.Version}}') || exit 125
    [[ $version =~ ^(1[0-9]?|20)\. ]] || options+=(--cap-add PERFMON)
  elif [[ $word == -- ]]; then
    if [[ $1 == ratio ]]; then
      share "$PWD" /run/current readonly
      options+=(--workdir /run/current)
    fi
    break
  fi
done

[[ -z ${CONTAINER_NAME-} ]] || options+=(--name "$CONTAINER_NAME")
[[ -t 0 && -t 1 && -t 2 ]] && options+=(--interactive --tty)

# The cache keeps the signing key, enclaves and data sets between runs. With the host's lock,
# measurements in and out of containers take turns.
out=${OUT:-results}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sgxbench
lock=${SGXBENCH_LOCK:-/tmp/sgxbench.lock}
mkdir -p -- "$out" "$cache" || exit 2
[[ -e $lock ]] || (umask 333 && : >> "$lock") || [[ -e $lock ]] || exit 2
share "$out" /results
# A report's commands must start a container too.
[[ ${1-} != report ]] ||
  options+=(--env "$(printf 'SGXBENCH_STARTED_AS=IMAGE=%q OUT=%q %q' "$IMAGE" "$out" "$0")")
[[ ${1-} != import || -z ${AUTHORS-} ]] || share "$AUTHORS" /authors readonly
share "$cache" /cache/sgxbench
share "$lock" /run/sgxbench.lock readonly
options+=(--env SGXBENCH_LOCK=/run/sgxbench.lock)

# What the host says of itself. An engine in a guest, as with Docker Desktop, has another OS.
if [[ $root || ${engine%% *} == "$HOSTNAME" ]]; then
  [[ ! -f $root/etc/os-release ]] || share /etc/os-release /run/host/os-release readonly
fi
for file in "$root"/etc/sgxbench/*; do
  file=${file#"$root"}
  [[ ! -f $root$file || $file == */image ]] || share "$file" "$file" readonly
done

network=none
if [[ -e $root/dev/sgx_enclave ]]; then
  options+=(--device /dev/sgx_enclave --group-add "$(stat -L -c %g "$root/dev/sgx_enclave")")
  # With aesmd making the quotes, the container does not need /dev/sgx_provision.
  if [[ -e $root/var/run/aesmd/aesm.socket ]]; then
    share /var/run/aesmd /var/run/aesmd
    options+=(--env SGX_AESM_ADDR=1)
    # A quote's collateral comes from the PCCS that this file names, often on the host's loopback.
    if [[ -e $root/etc/sgx_default_qcnl.conf ]]; then
      share /etc/sgx_default_qcnl.conf /etc/sgx_default_qcnl.conf readonly
      share /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt readonly
      network=host
    fi
  fi
fi

# That was Linux's default before 5.16.
if grep -qs seccomp "$root/sys/devices/system/cpu/vulnerabilities/spec_store_bypass"; then
  [[ ${1-} != run && ${1-} != measure && ${1-} != ratio ]] ||
    echo "this kernel disables store bypass under seccomp, which would leave no plain setting," \
      "so the container runs without seccomp" >&2
  case ${1-} in
    run | measure | ratio | doctor | hardware-check) options+=(--security-opt seccomp=unconfined) ;;
  esac
fi

exec docker run "${options[@]}" --network "$network" -- "${id:-$IMAGE}" "$@"
