# Only what stops all tuning or all lookups is critical. A config that fails to compile, crashes or
# is wrong is a result, and raises no alert. Every server reports the whole fleet's gauges, hence
# max(); each counts only its own events, hence sum().
groups:
  - name: tunefleet-servers
    rules:
      - alert: TunefleetNoServer
        expr: absent(up{job="tunefleet-server"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server answers.
          description: Tuning has stopped, and applications fall back on their caches.

      - alert: TunefleetServerDown
        expr: up{job="tunefleet-server"} == 0 and on (job) up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The server {{ $labels.instance }} is down."
          description: The others have taken over its agents and jobs. Read the end of its log.

      - alert: TunefleetDatabaseDown
        expr: >-
          tunefleet_database_up == 0
          unless on (instance) increase(tunefleet_database_errors_total{cause=~"full|denied"}[2m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The server {{ $labels.instance }} cannot reach PostgreSQL."
          description: It tunes nothing, and answers lookups with the bests that it last knew.

      - alert: TunefleetDatabaseFull
        expr: sum(increase(tunefleet_database_errors_total{cause="full"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The database's disk is full.
          description: Tuning waits. Enlarge the disk, or run `tunectl gc --older-than 0`.

      # The kubelet gives these series, for the volume of deploy/kubernetes/postgres.yaml.
      - alert: TunefleetDatabaseVolumeFilling
        expr: >-
          kubelet_volume_stats_available_bytes{persistentvolumeclaim=~"data-tunefleet-postgres-.*"}
          < 0.15 * kubelet_volume_stats_capacity_bytes
          or predict_linear(
          kubelet_volume_stats_available_bytes{persistentvolumeclaim=~"data-tunefleet-postgres-.*"}[6h],
          2 * 86400) < 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The volume {{ $labels.persistentvolumeclaim }} is nearly full, or will be in two days."
          description: Enlarge the claim, or run `tunectl gc`.

      - alert: TunefleetDatabaseRefuses
        expr: increase(tunefleet_database_errors_total{cause=~"timeout|denied"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "PostgreSQL keeps turning {{ $labels.instance }} down: {{ $labels.cause }}."
          description: The server's log has the cause. Look at its user's rights and time-outs.

      - alert: TunefleetDatabaseSlow
        expr: histogram_quantile(0.99, rate(tunefleet_database_transaction_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Transactions of {{ $labels.instance }} take over a second."
          description: Devices idle meanwhile. Look at PostgreSQL's disk, and for old open transactions.

      - alert: TunefleetLookupsSlow
        expr: histogram_quantile(0.99, rate(tunefleet_lookup_seconds_bucket[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Lookups on {{ $labels.instance }} take over 10 ms."
          description: They are answered from memory, so the server lacks CPU or is swapping.

      - alert: TunefleetInternalErrors
        expr: increase(tunefleet_rpc_errors_total{code="internal"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Calls to {{ $labels.instance }} fail through no fault of the caller's."
          description: Its log has the cause, after "a call failed".

      - alert: TunefleetCallsDenied
        expr: >-
          sum(rate(tunefleet_rpc_errors_total{code=~"unauthenticated|permission_denied"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls keep being denied.
          description: Something uses a token that is wrong, expired or revoked, or has the wrong role.

      - alert: TunefleetCertificateExpiring
        expr: tunefleet_certificate_expiry_time_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has less than 14 days left."
          description: Renew its file. Once it has expired, no agent or client can connect.

      - alert: TunefleetDescriptorsRunningOut
        expr: tunefleet_process_open_fds / tunefleet_process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used 80% of its file descriptors."
          description: Each agent and client takes one. Raise the limit, or add a server.

  - name: tunefleet-fleet
    rules:
      - alert: TunefleetNoAgents
        expr: max(tunefleet_jobs) > 0 and max(tunefleet_devices) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait, and no device is in service.
          description: Start agents. `tunectl jobs` says what each job waits for.

      - alert: TunefleetQueueStalled
        expr: >-
          max(tunefleet_leases_waiting) > 0 and max(tunefleet_devices) > 0
          and sum(increase(tunefleet_trials_total[15m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Work waits and devices are there, but no trial finishes.
          description: The devices may not suit the jobs. `tunectl jobs` says what each job waits for.

      # One lost node stays in the window for 10 minutes, so it takes several to fire.
      - alert: TunefleetLeasesExpiring
        expr: sum(increase(tunefleet_leases_expired_total[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Agents keep vanishing with work in hand.
          description: The servers' logs name their hosts. Look for reboots, OOM kills or a bad network.

      - alert: TunefleetMachineErrors
        expr: >-
          sum(rate(tunefleet_trials_total{status="machine_error"}[15m]))
          / sum(rate(tunefleet_trials_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of trials fail because of their node.
          description: The job dashboard lists the failures with their hosts.

      - alert: TunefleetDeviceOutOfService
        expr: tunefleet_agent_device_in_service == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is out of service."
          description: It fails a trivial kernel. `tunectl agents` gives the reason.

      - alert: TunefleetAgentDisconnected
        expr: tunefleet_agent_connected == 0 and on () count(up{job="tunefleet-server"} == 1) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent {{ $labels.instance }} reaches no server."
          description: Servers are up, so check its address, certificate and token. Its log has the cause.
