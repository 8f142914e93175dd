apiVersion: v1
kind: Namespace
metadata:
  name: tunefleet
  labels:
    # Not "restricted": the agent is root, so that jobs can be another user.
    pod-security.kubernetes.io/enforce: baseline
