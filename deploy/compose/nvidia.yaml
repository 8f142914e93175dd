# Gives the agent this machine's NVIDIA GPUs: add `-f compose.yaml -f nvidia.yaml`. The machine needs
# the NVIDIA Container Toolkit.
services:
  agent:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
