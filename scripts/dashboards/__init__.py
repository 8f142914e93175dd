"""The source of the Grafana dashboards, in the types of Grafana's own SDK."""
