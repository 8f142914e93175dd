# One PostgreSQL, with no replica and no backup of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tunefleet-postgres
spec:
  serviceName: tunefleet-postgres
  selector:
    matchLabels: {app.kubernetes.io/name: tunefleet-postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tunefleet-postgres}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:15
          env:
            - {name: PGDATA, value: /var/lib/postgresql/data/cluster}
            - {name: POSTGRES_USER, value: tunefleet}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: tunefleet-passwords, key: DATABASE_PASSWORD}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=tunefleet]}
            periodSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: shared-memory, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # Two weeks of 1,000 busy GPUs: see "Sizing" in docs/operating.md.
          requests: {storage: 1Ti}
---
apiVersion: v1
kind: Service
metadata:
  name: tunefleet-postgres
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: tunefleet-postgres}
  ports:
    - {name: postgres, port: 5432}
---
# Add your Grafana here, for the dashboards that read the views.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tunefleet-postgres
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: tunefleet-postgres}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: tunefleet-server}
      ports: [{port: 5432}]
