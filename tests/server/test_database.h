#pragma once

#include <memory>
#include <string>

#include "platform/system/temp_dir.h"
#include "server/postgres/private_postgres.h"
#include "server/store/database.h"
#include "server/store/migrate.h"

namespace tunefleet::server {

// An empty database, in a PostgreSQL that all tests of a program share.
inline std::string NewDatabaseUrl() {
  static const TempDir folder("tunefleet-test", "/tmp");
  static const PrivatePostgres postgres(folder.path() / "data");
  static int count = 0;
  Connection admin(postgres.ConnectionString());
  if (count == 0) {
    admin.Execute("ALTER SYSTEM SET fsync = off");
    admin.Execute("SELECT pg_reload_conf()");
  }
  const std::string name = "test" + std::to_string(count++);
  admin.Execute("CREATE DATABASE " + name);
  return postgres.ConnectionString(name);
}

inline std::unique_ptr<Database> NewDatabase() {
  auto database = std::make_unique<Database>(NewDatabaseUrl());
  Migrate(*database);
  return database;
}

}  // namespace tunefleet::server
