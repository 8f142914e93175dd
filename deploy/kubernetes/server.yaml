apiVersion: apps/v1
kind: Deployment
metadata:
  name: tunefleet-server
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tunefleet-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tunefleet-server}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7471"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would add variables named TUNEFLEET_*.
      securityContext:
        runAsNonRoot: true
        runAsUser: 7470
        runAsGroup: 7470
        fsGroup: 7470
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tunefleet-server}
      containers:
        - name: server
          image: tunefleet-server
          env:
            - {name: TUNEFLEET_LISTEN, value: "0.0.0.0:7470"}
            - {name: TUNEFLEET_METRICS_LISTEN, value: "0.0.0.0:7471"}
            - {name: TUNEFLEET_LOG_FORMAT, value: json}
            - {name: TUNEFLEET_SERVER_TLS_CERT, value: /etc/tunefleet/server/server.crt}
            - {name: TUNEFLEET_SERVER_TLS_KEY, value: /etc/tunefleet/server/server.key}
            - {name: TUNEFLEET_ADMIN_TOKEN_FILE, value: /etc/tunefleet/server/admin.token}
            - {name: TUNEFLEET_AGENT_TOKEN_FILE, value: /etc/tunefleet/server/agent.token}
            - name: TUNEFLEET_DATABASE_URL
              value: postgresql://tunefleet@tunefleet-postgres/tunefleet
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: tunefleet-passwords, key: DATABASE_PASSWORD}
          ports:
            - {name: grpc, containerPort: 7470}
            - {name: metrics, containerPort: 7471}
          # The port opens once the database is migrated and the bests are loaded.
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            failureThreshold: 900
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/tunefleet/server, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: tunefleet-server, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: tunefleet
spec:
  # With `type: LoadBalancer`, users and Slurm nodes outside the cluster can reach it.
  selector: {app.kubernetes.io/name: tunefleet-server}
  ports:
    - {name: grpc, port: 7470, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tunefleet-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tunefleet-server}
