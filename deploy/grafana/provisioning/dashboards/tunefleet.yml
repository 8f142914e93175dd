apiVersion: 1

providers:
  - name: tunefleet
    folder: Tunefleet
    type: file
    allowUiUpdates: false
    options:
      path: /var/lib/grafana/dashboards/tunefleet
