#include "server/store/migrate.h"

#include <fmt/format.h>

#include <array>

namespace tunefleet::server {
namespace {

struct Migration {
  const char* name;
  const char* sql;
};

// The first makes version 1.
constexpr auto kMigrations = std::to_array<Migration>({
#include "migrations.inc"
});

}  // namespace

void Migrate(Database& database) {
  database.Transact([](Transaction& tx) {
    // A limit that suits the daily work would keep a large database from ever being upgraded.
    tx.Query("SET LOCAL statement_timeout = 0");
    tx.Query("SELECT pg_advisory_xact_lock(7470, 1)");
    tx.Query(
        "CREATE TABLE IF NOT EXISTS schema_migrations (version integer PRIMARY KEY,"
        " name text NOT NULL DEFAULT '', apply_time timestamptz NOT NULL DEFAULT now())");
    const std::int64_t stored =
        tx.Query("SELECT coalesce(max(version), 0) AS v FROM schema_migrations").at(0).Int("v");
    if (stored > std::ssize(kMigrations)) {
      throw Error(Error::Code::kFailedPrecondition,
                  fmt::format("the database's schema (version {}) is newer than this server's "
                              "(version {}); run a newer release",
                              stored, kMigrations.size()));
    }
    for (std::int64_t version = stored + 1; version <= std::ssize(kMigrations); ++version) {
      const Migration& migration = kMigrations.at(version - 1);
      tx.Query(migration.sql);
      tx.Insert("schema_migrations (version, name)", {{version, migration.name}});
    }
  });
}

}  // namespace tunefleet::server
