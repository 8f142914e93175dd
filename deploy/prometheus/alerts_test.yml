# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one server of two goes down, and then the other
    interval: 1m
    input_series:
      - {series: 'up{job="tunefleet-server",instance="a"}', values: 1x4 0x30}
      - {series: 'up{job="tunefleet-server",instance="b"}', values: 1x19 0x15}
    alert_rule_test:
      - {alertname: TunefleetServerDown, eval_time: 9m, exp_alerts: []}
      - alertname: TunefleetServerDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: tunefleet-server, instance: a}
            exp_annotations:
              summary: The server a is down.
              description: The others have taken over its agents and jobs. Read the end of its log.
      - {alertname: TunefleetNoServer, eval_time: 21m, exp_alerts: []}
      - alertname: TunefleetNoServer
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No server answers.
              description: Tuning has stopped, and applications fall back on their caches.
      - {alertname: TunefleetServerDown, eval_time: 30m, exp_alerts: []}

  - name: no server was ever found
    interval: 1m
    alert_rule_test:
      - alertname: TunefleetNoServer
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No server answers.
              description: Tuning has stopped, and applications fall back on their caches.

  - name: a restart of the database is quiet, an outage is not
    interval: 1m
    input_series:
      - {series: 'tunefleet_database_up{instance="a"}', values: 1 0 1 1 0x10}
    alert_rule_test:
      - {alertname: TunefleetDatabaseDown, eval_time: 1m, exp_alerts: []}
      - alertname: TunefleetDatabaseDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The server a cannot reach PostgreSQL.
              description: It tunes nothing, and answers lookups with the bests that it last knew.

  - name: a full disk is not taken for an outage
    interval: 1m
    input_series:
      - {series: 'tunefleet_database_up{instance="a"}', values: 1x4 0x9 1x15}
      - {series: 'tunefleet_database_errors_total{instance="a",cause="full"}', values: 0x4 9+9x9 90x15}
    alert_rule_test:
      - {alertname: TunefleetDatabaseFull, eval_time: 4m, exp_alerts: []}
      - alertname: TunefleetDatabaseFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The database's disk is full.
              description: Tuning waits. Enlarge the disk, or run `tunectl gc --older-than 0`.
      - {alertname: TunefleetDatabaseDown, eval_time: 10m, exp_alerts: []}
      - {alertname: TunefleetDatabaseFull, eval_time: 25m, exp_alerts: []}

  - name: one time-out is quiet, lasting refusals are not
    interval: 1m
    input_series:
      - {series: 'tunefleet_database_errors_total{instance="a",cause="timeout"}', values: 0 1x20}
      - {series: 'tunefleet_database_errors_total{instance="a",cause="denied"}', values: 0+60x20}
      - {series: 'tunefleet_database_errors_total{instance="a",cause="away"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: TunefleetDatabaseRefuses, eval_time: 2m, exp_alerts: []}
      - alertname: TunefleetDatabaseRefuses
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cause: denied}
            exp_annotations:
              summary: "PostgreSQL keeps turning a down: denied."
              description: The server's log has the cause. Look at its user's rights and time-outs.

  - name: of our volumes, one is nearly full, one fills fast and one has room
    interval: 1m
    input_series:
      - {series: 'kubelet_volume_stats_available_bytes{persistentvolumeclaim="data-tunefleet-postgres-0"}', values: 100x60}
      - {series: 'kubelet_volume_stats_available_bytes{persistentvolumeclaim="data-tunefleet-postgres-1"}', values: 900-1x60}
      - {series: 'kubelet_volume_stats_available_bytes{persistentvolumeclaim="data-tunefleet-postgres-2"}', values: 500x60}
      - {series: 'kubelet_volume_stats_available_bytes{persistentvolumeclaim="other"}', values: 100-1x60}
      - {series: 'kubelet_volume_stats_capacity_bytes{persistentvolumeclaim="data-tunefleet-postgres-0"}', values: 1000x60}
      - {series: 'kubelet_volume_stats_capacity_bytes{persistentvolumeclaim="data-tunefleet-postgres-1"}', values: 1000x60}
      - {series: 'kubelet_volume_stats_capacity_bytes{persistentvolumeclaim="data-tunefleet-postgres-2"}', values: 1000x60}
      - {series: 'kubelet_volume_stats_capacity_bytes{persistentvolumeclaim="other"}', values: 1000x60}
    alert_rule_test:
      - {alertname: TunefleetDatabaseVolumeFilling, eval_time: 20m, exp_alerts: []}
      - alertname: TunefleetDatabaseVolumeFilling
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, persistentvolumeclaim: data-tunefleet-postgres-0}
            exp_annotations:
              summary: The volume data-tunefleet-postgres-0 is nearly full, or will be in two days.
              description: Enlarge the claim, or run `tunectl gc`.
          - exp_labels: {severity: warning, persistentvolumeclaim: data-tunefleet-postgres-1}
            exp_annotations:
              summary: The volume data-tunefleet-postgres-1 is nearly full, or will be in two days.
              description: Enlarge the claim, or run `tunectl gc`.

  - name: a certificate enters its last 14 days, and a server without TLS has none
    interval: 1m
    input_series:
      - {series: 'tunefleet_certificate_expiry_time_seconds{instance="a"}', values: 1210200x20}
      - {series: 'tunefleet_certificate_expiry_time_seconds{instance="b"}', values: Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf}
    alert_rule_test:
      - {alertname: TunefleetCertificateExpiring, eval_time: 9m, exp_alerts: []}
      - alertname: TunefleetCertificateExpiring
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The certificate of a has less than 14 days left.
              description: Renew its file. Once it has expired, no agent or client can connect.

  - name: only the server with slow transactions
    interval: 1m
    input_series:
      - {series: 'tunefleet_database_transaction_seconds_bucket{instance="a",le="1"}', values: 0+90x20}
      - {series: 'tunefleet_database_transaction_seconds_bucket{instance="a",le="2.5"}', values: 0+100x20}
      - {series: 'tunefleet_database_transaction_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x20}
      - {series: 'tunefleet_database_transaction_seconds_bucket{instance="b",le="1"}', values: 0+100x20}
      - {series: 'tunefleet_database_transaction_seconds_bucket{instance="b",le="2.5"}', values: 0+100x20}
      - {series: 'tunefleet_database_transaction_seconds_bucket{instance="b",le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - {alertname: TunefleetDatabaseSlow, eval_time: 9m, exp_alerts: []}
      - alertname: TunefleetDatabaseSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Transactions of a take over a second.
              description: Devices idle meanwhile. Look at PostgreSQL's disk, and for old open transactions.

  - name: only the server with slow lookups, not one with none
    interval: 1m
    input_series:
      - {series: 'tunefleet_lookup_seconds_bucket{instance="a",le="0.01"}', values: 0+90x20}
      - {series: 'tunefleet_lookup_seconds_bucket{instance="a",le="0.1"}', values: 0+100x20}
      - {series: 'tunefleet_lookup_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x20}
      - {series: 'tunefleet_lookup_seconds_bucket{instance="b",le="0.01"}', values: 0x20}
      - {series: 'tunefleet_lookup_seconds_bucket{instance="b",le="+Inf"}', values: 0x20}
    alert_rule_test:
      - {alertname: TunefleetLookupsSlow, eval_time: 9m, exp_alerts: []}
      - alertname: TunefleetLookupsSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Lookups on a take over 10 ms.
              description: They are answered from memory, so the server lacks CPU or is swapping.

  - name: one internal error, among callers' mistakes
    interval: 1m
    input_series:
      - {series: 'tunefleet_rpc_errors_total{instance="a",code="internal"}', values: 0x4 1x30}
      - {series: 'tunefleet_rpc_errors_total{instance="a",code="not_found"}', values: 0+600x30}
    alert_rule_test:
      - {alertname: TunefleetInternalErrors, eval_time: 4m, exp_alerts: []}
      - alertname: TunefleetInternalErrors
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, code: internal}
            exp_annotations:
              summary: Calls to a fail through no fault of the caller's.
              description: Its log has the cause, after "a call failed".
      - {alertname: TunefleetInternalErrors, eval_time: 20m, exp_alerts: []}
      - {alertname: TunefleetCallsDenied, eval_time: 25m, exp_alerts: []}

  - name: a revoked token stays in use
    interval: 1m
    input_series:
      - {series: 'tunefleet_rpc_errors_total{instance="a",code="unauthenticated"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: TunefleetCallsDenied, eval_time: 10m, exp_alerts: []}
      - alertname: TunefleetCallsDenied
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Calls keep being denied.
              description: Something uses a token that is wrong, expired or revoked, or has the wrong role.

  - name: descriptors run out
    interval: 1m
    input_series:
      - {series: 'tunefleet_process_open_fds{instance="a"}', values: 500x9 900x10}
      - {series: 'tunefleet_process_max_fds{instance="a"}', values: 1024x20}
    alert_rule_test:
      - {alertname: TunefleetDescriptorsRunningOut, eval_time: 9m, exp_alerts: []}
      - alertname: TunefleetDescriptorsRunningOut
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a has used 80% of its file descriptors.
              description: Each agent and client takes one. Raise the limit, or add a server.

  - name: an empty fleet is fine until a job comes
    interval: 1m
    input_series:
      - {series: 'tunefleet_devices{instance="a"}', values: 0x60}
      - {series: 'tunefleet_jobs{instance="a",state="queued"}', values: 0x19 1x40}
      - {series: 'tunefleet_leases_waiting{instance="a"}', values: 0x19 4x40}
      - {series: 'tunefleet_trials_total{instance="a",status="ok"}', values: 7x60}
    alert_rule_test:
      - {alertname: TunefleetNoAgents, eval_time: 19m, exp_alerts: []}
      - alertname: TunefleetNoAgents
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Jobs wait, and no device is in service.
              description: Start agents. `tunectl jobs` says what each job waits for.
      - {alertname: TunefleetQueueStalled, eval_time: 50m, exp_alerts: []}

  - name: a long queue is fine while any server stores trials
    interval: 1m
    input_series:
      - {series: 'tunefleet_devices{instance="a"}', values: 8x80}
      - {series: 'tunefleet_jobs{instance="a",state="running"}', values: 1x80}
      - {series: 'tunefleet_leases_waiting{instance="a"}', values: 500x80}
      - {series: 'tunefleet_trials_total{instance="a",status="ok"}', values: 0x80}
      - {series: 'tunefleet_trials_total{instance="b",status="ok"}', values: 0+1x40 40x40}
    alert_rule_test:
      - {alertname: TunefleetQueueStalled, eval_time: 40m, exp_alerts: []}
      - alertname: TunefleetQueueStalled
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Work waits and devices are there, but no trial finishes.
              description: The devices may not suit the jobs. `tunectl jobs` says what each job waits for.
      - {alertname: TunefleetNoAgents, eval_time: 75m, exp_alerts: []}

  - name: one lost node is quiet, a string of them is not
    interval: 1m
    input_series:
      - {series: 'tunefleet_leases_expired_total{instance="a"}', values: 0 64x39 64+1x30}
    alert_rule_test:
      - {alertname: TunefleetLeasesExpiring, eval_time: 9m, exp_alerts: []}
      - {alertname: TunefleetLeasesExpiring, eval_time: 25m, exp_alerts: []}
      - alertname: TunefleetLeasesExpiring
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Agents keep vanishing with work in hand.
              description: The servers' logs name their hosts. Look for reboots, OOM kills or a bad network.

  - name: bad configs are quiet, bad nodes are not
    interval: 1m
    input_series:
      - {series: 'tunefleet_trials_total{status="ok"}', values: 0+10x80}
      - {series: 'tunefleet_trials_total{status="crashed"}', values: 0+90x80}
      - {series: 'tunefleet_trials_total{status="machine_error"}', values: 0x40 0+20x40}
    alert_rule_test:
      - {alertname: TunefleetMachineErrors, eval_time: 40m, exp_alerts: []}
      - alertname: TunefleetMachineErrors
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 5% of trials fail because of their node.
              description: The job dashboard lists the failures with their hosts.

  - name: one device of two fails
    interval: 1m
    input_series:
      - {series: 'tunefleet_agent_device_in_service{instance="n1",device="A100",uuid="0"}', values: 1x10}
      - {series: 'tunefleet_agent_device_in_service{instance="n1",device="A100",uuid="1"}', values: 1 0x10}
    alert_rule_test:
      - {alertname: TunefleetDeviceOutOfService, eval_time: 4m, exp_alerts: []}
      - alertname: TunefleetDeviceOutOfService
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, device: A100, uuid: "1"}
            exp_annotations:
              summary: A100 on n1 is out of service.
              description: It fails a trivial kernel. `tunectl agents` gives the reason.

  - name: an agent is blamed only while a server is up
    interval: 1m
    input_series:
      - {series: 'tunefleet_agent_connected{instance="n1"}', values: 0x30}
      - {series: 'up{job="tunefleet-server",instance="a"}', values: 0x9 1x20}
    alert_rule_test:
      - {alertname: TunefleetAgentDisconnected, eval_time: 9m, exp_alerts: []}
      - alertname: TunefleetAgentDisconnected
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations:
              summary: The agent n1 reaches no server.
              description: Servers are up, so check its address, certificate and token. Its log has the cause.
