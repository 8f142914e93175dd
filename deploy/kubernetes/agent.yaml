apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tunefleet-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tunefleet-agent}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tunefleet-agent}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7472"}
    spec:
      # The GPU Operator sets this label. An agent keeps its GPU from other pods, so add a label of
      # your own to lend only some nodes.
      nodeSelector: {nvidia.com/gpu.present: "true"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      enableServiceLinks: false # They would add variables named TUNEFLEET_*.
      shareProcessNamespace: true # So that the pod's first process reaps orphans.
      terminationGracePeriodSeconds: 30
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: tunefleet-agent
          env:
            - {name: TUNEFLEET_SERVER, value: "tunefleet:7470"}
            - {name: TUNEFLEET_TLS_CA, value: /etc/tunefleet/agent/ca.crt}
            - {name: TUNEFLEET_TOKEN_FILE, value: /etc/tunefleet/agent/agent.token}
            - {name: TUNEFLEET_WORKER_USER, value: tunefleet-worker}
            - {name: TUNEFLEET_AGENT_METRICS_LISTEN, value: "0.0.0.0:7472"}
            - {name: TUNEFLEET_LOG_FORMAT, value: json}
            - {name: TUNEFLEET_LOCK_DIR, value: /tmp}
            # "cpu,command" lets jobs run host code and whole programs.
            - {name: TUNEFLEET_ALLOW, value: ""}
            # "1" for nodes without Landlock (before Linux 5.13), where it does not start otherwise.
            - {name: TUNEFLEET_UNCONFINED, value: ""}
          ports:
            - {name: metrics, containerPort: 7472}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe: # Ready while it has a server.
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            failureThreshold: 6
          # The agent offers the GPUs that it gets, and starts a compiler for each CPU. Its jobs
          # share seven eighths of the memory.
          resources:
            limits: {nvidia.com/gpu: 1, cpu: "4", memory: 16Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsUser: 0
            capabilities: # To run jobs as another user.
              drop: [ALL]
              add: [CHOWN, DAC_OVERRIDE, KILL, SETGID, SETUID]
          volumeMounts:
            - {name: secrets, mountPath: /etc/tunefleet/agent, readOnly: true}
            - {name: cache, mountPath: /var/cache/tunefleet/cache}
            - {name: work, mountPath: /var/cache/tunefleet/work}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: tunefleet-agent, defaultMode: 0400}
        - {name: cache, emptyDir: {}}
        - {name: work, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# Jobs reach nothing but the servers and DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tunefleet-agent
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: tunefleet-agent}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: tunefleet-server}
      ports: [{port: 7470}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
