#include "server/postgres/data_moves.h"

#include <csignal>
#include <string>

#include "core/base/error.h"
#include "platform/system/file.h"
#include "platform/system/postgres_installation.h"
#include "server/postgres/cluster.h"

namespace tunefleet::server {
namespace {

void ShutDownCleanly(const Process& postmaster) {
  postmaster.Signal(SIGINT);
  if (const ExitStatus status = postmaster.Wait(); !status.ok()) {
    throw Error(Error::Code::kInternal, "PostgreSQL ended with " + status.Describe());
  }
}

void ReplaceWithDump(const Cluster& cluster, const PostgresPrograms& programs,
                     const std::filesystem::path& dump) {
  cluster.MakeDraft(programs);
  const Process postmaster = cluster.Start(programs, {}, Cluster::Copy::kDraft);
  RunPostgresTool(
      programs.Command("pg_restore", {"--no-owner", "--no-privileges", "--single-transaction",
                                      "--dbname", cluster.ConnectionString("postgres"), dump}),
      "cannot restore " + dump.string());
  ShutDownCleanly(postmaster);
  cluster.AdoptDraft();
}

}  // namespace

void RestoreDump(const std::filesystem::path& data_dir, const std::filesystem::path& dump) {
  if (!MappedFile(dump).text().starts_with("PGDMP")) {
    throw BadInput(dump.string() + " is not a file of `pg_dump --format=custom`");
  }
  const Cluster cluster(data_dir);
  if (cluster.Version()) {
    throw BadInput(data_dir.string() + " already holds a database; restore into a new --data-dir");
  }
  // pg_restore cannot read what a later pg_dump wrote.
  ReplaceWithDump(cluster, PostgresPrograms(FindNewestPostgres(), cluster.user()),
                  std::filesystem::absolute(dump));
}

Upgraded UpgradePostgres(const std::filesystem::path& data_dir) {
  const std::string no_data = data_dir.string() + " holds no database";
  if (!std::filesystem::exists(data_dir / "postgres")) throw BadInput(no_data);
  const Cluster cluster(data_dir);
  const std::optional<std::string> version = cluster.Version();
  if (!version) throw BadInput(no_data);
  const PostgresUpgrade upgrade = FindPostgresUpgrade(*version);
  const std::filesystem::path old_cluster = cluster.PlaceForOld(*version);
  if (std::filesystem::exists(old_cluster)) {
    throw BadInput(old_cluster.string() + " is left from an earlier move; take it away first");
  }

  const PostgresPrograms earlier(upgrade.from, cluster.user());
  const PostgresPrograms later(upgrade.to, cluster.user());
  TempDir scratch("upgrade", cluster.folder());
  scratch.RemoveEvenIfKilled();
  const std::filesystem::path dump = scratch.path() / "dump";
  const Process postmaster = cluster.Start(earlier);
  RunPostgresTool(later.Command("pg_dump", {"--format=custom", "--no-sync", "--file", dump,
                                            "--dbname", cluster.ConnectionString("postgres")}),
                  "cannot read the data in " + data_dir.string());
  ShutDownCleanly(postmaster);
  ReplaceWithDump(cluster, later, dump);
  return {.version = upgrade.to_version, .old_cluster = old_cluster};
}

}  // namespace tunefleet::server
