# From the root of the repository:
#   docker build -f deploy/Dockerfile --target server -t tunefleet-server:0.1.0 .
#   docker build -f deploy/Dockerfile --target agent -t tunefleet-agent:0.1.0 .

FROM debian:12-slim AS base
ENV DEBIAN_FRONTEND=noninteractive

# NVRTC and the headers that kernels include. The node's container runtime brings the driver, which
# must be at least as new. `--build-arg CUDA=12-8` chooses another release, and `CUDA=` none.
FROM base AS toolkit
ARG CUDA=13-0
RUN set -e; if [ -n "$CUDA" ]; then \
      apt-get update; \
      apt-get install -y --no-install-recommends ca-certificates curl; \
      machine=$(uname -m | sed s/aarch64/sbsa/); \
      curl -fsSLo /tmp/keyring.deb \
        "https://developer.download.nvidia.com/compute/cuda/repos/debian12/$machine/cuda-keyring_1.1-1_all.deb"; \
      dpkg -i /tmp/keyring.deb; \
      apt-get update; \
      apt-get install -y --no-install-recommends \
        "cuda-nvrtc-dev-$CUDA" "cuda-cudart-dev-$CUDA" "cuda-cccl-$CUDA" "cuda-crt-$CUDA"; \
      rm -rf /tmp/keyring.deb /var/lib/apt/lists/*; \
    fi

FROM toolkit AS build
COPY . /source
WORKDIR /source
RUN --mount=type=cache,target=/root/.cache/ccache \
    scripts/build && cd build && cpack -G DEB && mv tunefleet_*.deb /tunefleet.deb

# Also has tunectl. It needs TUNEFLEET_DATABASE_URL.
FROM base AS server
RUN --mount=from=build,source=/tunefleet.deb,target=/tmp/tunefleet.deb \
    apt-get update \
    && apt-get install -y --no-install-recommends /tmp/tunefleet.deb ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7470 --user-group --create-home tunefleet
USER 7470:7470
EXPOSE 7470 7471
ENTRYPOINT ["tunefleet-server"]

# The agent is root, and runs jobs as tunefleet-worker. Build on this image to add the compilers and
# libraries that your jobs need.
FROM toolkit AS agent
RUN --mount=from=build,source=/tunefleet.deb,target=/tmp/tunefleet.deb \
    apt-get update \
    && apt-get install -y --no-install-recommends /tmp/tunefleet.deb ca-certificates \
      cmake g++ gfortran libdw1 make ocl-icd-libopencl1 pocl-opencl-icd \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7471 --user-group --groups video tunefleet-worker \
    && echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility TUNEFLEET_WORKER_USER=tunefleet-worker
EXPOSE 7472
ENTRYPOINT ["tunefleet-agent"]
