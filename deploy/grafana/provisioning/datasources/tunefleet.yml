# Grafana fills in the variables from its environment: see docs/watching.md.
apiVersion: 1

datasources:
  - name: Tunefleet metrics
    uid: tunefleet-metrics
    type: prometheus
    access: proxy
    url: $TUNEFLEET_PROMETHEUS_URL
    jsonData:
      timeInterval: 15s # Prometheus's scrape_interval.

  # Whoever can see a dashboard can run any SQL as this user, so it has no role but tunefleet_reader.
  - name: Tunefleet views
    uid: tunefleet-views
    type: grafana-postgresql-datasource
    access: proxy
    url: $TUNEFLEET_VIEWS_ADDRESS
    user: $TUNEFLEET_VIEWS_USER
    jsonData:
      database: $TUNEFLEET_VIEWS_DATABASE
      sslmode: $TUNEFLEET_VIEWS_SSLMODE
      postgresVersion: 1500
      maxOpenConns: 4
      maxIdleConns: 2
    secureJsonData:
      password: $TUNEFLEET_VIEWS_PASSWORD
