#pragma once

#include <memory>
#include <string>

#include "platform/system/temp_dir.h"
#include "server/postgres/private_postgres.h"
#include "server/store/database.h"
#include "server/store/migrate.h"

namespace tunefleet::server {

// An empty database, in a PostgreSQL that all tests of a program share.
inline std::string NewDatabaseUrl(const std::string& copy_of = "template1") {
  static const TempDir folder("tunefleet-test", "/tmp");
  static const PrivatePostgres postgres(folder.path() / "data");
  static int count = 0;
  Connection admin(postgres.ConnectionString());
  if (count == 0) {
    admin.Execute("ALTER SYSTEM SET fsync = off");
    admin.Execute("SELECT pg_reload_conf()");
  }
  const std::string name = "test" + std::to_string(count++);
  admin.Execute("CREATE DATABASE " + name + " TEMPLATE " + copy_of);
  return postgres.ConnectionString(name);
}

inline std::unique_ptr<Database> NewDatabase() {
  static const std::string kMigrated = [] {
    Database database(NewDatabaseUrl());
    Migrate(database);
    return database.Transact([](Transaction& tx) {
      return tx.Query("SELECT current_database() AS name").at(0).Text("name");
    });
  }();
  return std::make_unique<Database>(NewDatabaseUrl(kMigrated));
}

}  // namespace tunefleet::server
