# The targets are suites, suites-sgx and dashboard. `make images` builds them: see docs/lab/docker.md.
# The secret `ca`, if given, holds the certificates that downloads trust. It stays out of the layers.

# Debian 12 or 13, or Ubuntu 22.04, 24.04 or 26.04.
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS system
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates libstdc++6 python3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp sgxbench \
 && install -d --owner sgxbench --group sgxbench /results /cache /cache/sgxbench
ENV PATH=/opt/sgxbench/bin:$PATH \
    HOME=/tmp \
    LANG=C.UTF-8 \
    MPLCONFIGDIR=/tmp/matplotlib \
    SGXBENCH_DB=/results/results.db \
    XDG_CACHE_HOME=/cache

FROM system AS toolchain
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update \
 && apt-get install --yes --no-install-recommends curl g++ make python3-venv \
 && rm -rf /var/lib/apt/lists/*
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY requirements/build.txt requirements/
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
 && python3 -m venv /opt/sgxbench \
 && pip install --requirement requirements/build.txt

# The caller's umask must not decide whether the image's user can read the package.
FROM toolchain AS build
COPY . .
RUN chmod -R a+rX . \
 && pip install --no-build-isolation --no-deps . \
 && pip uninstall --yes cmake ninja scikit-build-core

FROM toolchain AS intel
ARG SDK_VERSION
ARG SDK_SHA256
ARG SGX_RUNTIME_SHA256
ARG SGX_DOWNLOADS=https://download.01.org/intel-sgx/sgx-linux
COPY docker/fetch-sgx collector/sgxbench/host/sdk_install.py /fetch/
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then \
        export SSL_CERT_FILE=/run/secrets/ca CURL_CA_BUNDLE=/run/secrets/ca; \
    fi \
 && bash /fetch/fetch-sgx /opt/intel

FROM toolchain AS gramine
ARG GRAMINE_REPOSITORY
RUN --mount=type=secret,id=ca --mount=source=docker/fetch-gramine,target=/mnt/fetch-gramine \
    if [ -s /run/secrets/ca ]; then export CURL_CA_BUNDLE=/run/secrets/ca; fi \
 && bash /mnt/fetch-gramine /mnt/gramine

FROM intel AS build-sgx
COPY . .
RUN chmod -R a+rX . \
 && SGX_SDK=/opt/intel/sgxsdk pip install --no-build-isolation --no-deps . \
 && pip uninstall --yes cmake ninja scikit-build-core

# What the benchmarks calls/memcached, calls/nginx and calls/apache run.
FROM system AS servers
ARG DEBIAN_FRONTEND=noninteractive
RUN printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d \
 && chmod 755 /usr/sbin/policy-rc.d \
 && apt-get update \
 && apt-get install --yes --no-install-recommends \
        apache2-bin apache2-utils libmemcached-tools memcached nginx \
 && rm -rf /var/lib/apt/lists/*

FROM servers AS suites-sgx
ARG DEBIAN_FRONTEND=noninteractive
# The repository's archive was checked against its SHA-256, which is why apt may trust it.
# The quote provider loads libcurl with dlopen, so its package does not depend on it.
RUN --mount=from=intel,source=/opt/intel/sgx_debian_local_repo,target=/mnt/intel \
    . /etc/os-release \
 && echo "deb [trusted=yes arch=amd64] file:/mnt/intel $VERSION_CODENAME main" \
        > /etc/apt/sources.list.d/intel.list \
 && apt-get update \
 && apt-get install --yes --no-install-recommends \
        libcurl4 libsgx-dcap-default-qpl libsgx-dcap-ql libsgx-quote-ex libsgx-urts \
 && rm -rf /var/lib/apt/lists/* /etc/apt/sources.list.d/intel.list
RUN --mount=from=gramine,source=/mnt/gramine,target=/mnt/gramine \
    --mount=type=secret,id=ca,mode=0444 \
    [ -e /mnt/gramine/gramine.list ] || exit 0; \
    if [ -s /run/secrets/ca ]; then set -- -o Acquire::https::CaInfo=/run/secrets/ca; fi \
 && cp /mnt/gramine/gramine.list /etc/apt/sources.list.d/ \
 && apt-get "$@" update \
 && apt-get "$@" install --yes --no-install-recommends gramine \
 && rm -rf /var/lib/apt/lists/* /etc/apt/sources.list.d/gramine.list
# Enclaves are signed when they are needed, and simulation loads the SDK's libraries.
COPY --from=intel /opt/intel/sgxsdk /opt/intel/sgxsdk
COPY --from=build-sgx /opt/sgxbench /opt/sgxbench
RUN --mount=source=docker/check-loads,target=/mnt/check-loads sh /mnt/check-loads
RUN --mount=source=docker/record-image,target=/mnt/record-image sh /mnt/record-image suites-sgx
USER 10001:10001
WORKDIR /results
ENTRYPOINT ["sgxbench"]
CMD ["doctor"]

FROM system AS dashboard
COPY --from=build /opt/sgxbench /opt/sgxbench
WORKDIR /results
ENTRYPOINT ["sgxbench"]
USER 10001:10001
VOLUME /results
EXPOSE 8050
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD ["python3", "-c", "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8050/api/v1/health')"]
CMD ["serve", "--bind", "0.0.0.0", "--allow-host", "localhost"]

FROM servers AS suites
COPY --from=build /opt/sgxbench /opt/sgxbench
WORKDIR /results
ENTRYPOINT ["sgxbench"]
RUN --mount=source=docker/record-image,target=/mnt/record-image sh /mnt/record-image suites
USER 10001:10001
CMD ["doctor"]
