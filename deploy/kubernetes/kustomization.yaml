# The pods wait for three secrets, which docs/deploying.md makes: tunefleet-server, tunefleet-agent
# and tunefleet-passwords.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tunefleet
resources:
  - namespace.yaml
  - postgres.yaml # Leave it out if you have a PostgreSQL, and name that in server.yaml.
  - server.yaml
  - agent.yaml
# Where you pushed the images of ../Dockerfile.
images:
  - {name: tunefleet-server, newName: registry.example.org/tunefleet-server, newTag: 0.1.0}
  - {name: tunefleet-agent, newName: registry.example.org/tunefleet-agent, newTag: 0.1.0}
