#!/usr/bin/env bash
set -euo pipefail

usage="usage: make-secrets.sh FOLDER NAME...

Makes in FOLDER what a new Tunefleet service needs: a certificate authority, a certificate for the
server's host names or addresses (NAME...), the first tokens, and passwords. Run it again to renew
the certificate, which lasts two years: all else is kept.

  server/        server.crt, server.key, admin.token, agent.token
  agent/         ca.crt, agent.token
  passwords.env  for PostgreSQL and Grafana
  ca.key         needed only to renew; keep it off the cluster"

case ${1:-} in -h | --help) echo "$usage" && exit ;; esac
if (($# < 2)) || [[ $1 == -* ]]; then echo "$usage" >&2 && exit 2; fi
folder=$1
shift

names=()
for name; do
  if [[ $name =~ ^([0-9]{1,3}\.){3}[0-9]{1,3}$ || $name =~ ^[0-9a-fA-F]*:[0-9a-fA-F:]*:[0-9a-fA-F]*$ ]]; then
    names+=("IP:$name")
  elif [[ $name =~ ^(\*\.)?[A-Za-z0-9][A-Za-z0-9._-]*$ ]]; then
    names+=("DNS:$name")
  else
    echo "make-secrets.sh: \"$name\" is not a host name or an address; give no port" >&2
    exit 2
  fi
done

umask 077
mkdir -p -- "$folder/server" "$folder/agent"
cd -- "$folder"

# Shows openssl's chatter only if it fails. No openssl.cnf adds extensions of its own.
certify() {
  local output
  output=$(openssl req -config /dev/null -x509 -nodes -newkey ec \
    -pkeyopt ec_paramgen_curve:prime256v1 "$@" 2>&1) || { echo "$output" >&2 && exit 1; }
}

if [[ ! -e agent/ca.crt ]]; then
  certify -days 3650 -subj "/CN=Tunefleet CA" -keyout ca.key -out agent/ca.crt \
    -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
elif [[ ! -e ca.key ]]; then
  echo "make-secrets.sh: to renew the certificate, put ca.key back in $folder" >&2
  exit 2
fi
certify -days 730 -subj /CN=tunefleet-server -CA agent/ca.crt -CAkey ca.key \
  -keyout server/new.key -out server/new.crt -addext extendedKeyUsage=serverAuth \
  -addext "subjectAltName=$(IFS=, && echo "${names[*]}")"
mv server/new.key server/server.key
mv server/new.crt server/server.crt
chmod 644 agent/ca.crt server/server.crt

for token in server/admin.token server/agent.token; do
  [[ -s $token ]] || openssl rand -hex 32 >"$token"
done
cp server/agent.token agent/

if [[ ! -s passwords.env ]]; then
  {
    for name in DATABASE_PASSWORD VIEWS_PASSWORD GRAFANA_PASSWORD; do
      echo "$name=$(openssl rand -hex 16)"
    done
    echo "SECRETS_OWNER=$(id -u):$(id -g)"
  } >passwords.env
fi
echo "$folder holds the secrets of a server at: $*"
