#include "server/postgres/private_postgres.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <libpq-fe.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <thread>

#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::server {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Session {
 public:
  explicit Session(const PrivatePostgres& postgres) : Session(postgres.ConnectionString()) {}
  explicit Session(const std::string& address)
      : connection_(PQconnectdb(address.c_str()), PQfinish) {}

  // The first value of the answer, or the error.
  [[nodiscard]] std::string Ask(const std::string& sql) const {
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(
        PQexec(connection_.get(), sql.c_str()), PQclear);
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0)
                                       : PQerrorMessage(connection_.get());
  }

 private:
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
};

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name), old_(GetEnv(name)) {
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

bool Eventually(const std::function<bool()>& condition) {
  const Deadline deadline = DeadlineIn(std::chrono::minutes(2));
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

// A server in a process of its own, which ends by kill -9.
class DoomedServer {
 public:
  explicit DoomedServer(const fs::path& data_dir) : pid_(fork()) {
    if (pid_ != 0) return;
    try {
      const PrivatePostgres postgres(data_dir);
      WriteFileAtomically(data_dir / "address", postgres.ConnectionString());
      pause();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    _exit(1);
  }
  ~DoomedServer() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

 private:
  pid_t pid_;
};

// The tests share one cluster, since making one takes seconds. It lies in a folder of mode 700,
// at a path that is awkward in every way.
class PrivatePostgresTest : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    root.emplace();
    const ScopedVariable locale("LC_ALL", "xx_XX.ISO-8859-1");
    const PrivatePostgres postgres(DataDir());
    ASSERT_EQ(Session(postgres).Ask("CREATE TABLE notes (note text)"), "");
  }
  static void TearDownTestSuite() { root.reset(); }

  static fs::path DataDir() {
    return root->path() / "it's \"a\", $b\\ é\n" / std::string(150, 'x');
  }
  static fs::path Home() { return DataDir() / "postgres/home"; }
  static pid_t PostmasterPid() { return std::stoi(ReadFile(Home() / "cluster/postmaster.pid")); }

  static void Note(const Session& session, const std::string& note) {
    ASSERT_EQ(session.Ask("INSERT INTO notes VALUES ('" + note + "')"), "");
  }
  static bool HasNote(const PrivatePostgres& postgres, const std::string& note) {
    return Session(postgres).Ask("SELECT count(*) FROM notes WHERE note = '" + note + "'") == "1";
  }

  static inline std::optional<TempDir> root;
};

TEST_F(PrivatePostgresTest, KeepsItsDataAndStopsCleanly) {
  {
    const PrivatePostgres postgres(DataDir());
    Note(Session(postgres), "kept");
  }
  EXPECT_FALSE(fs::exists(Home() / "cluster/postmaster.pid"));
  EXPECT_THAT(ReadFile(DataDir() / "postgres/log"), EndsWith("database system is shut down\n"));
  EXPECT_TRUE(HasNote(PrivatePostgres(DataDir()), "kept"));
}

TEST_F(PrivatePostgresTest, IsDurableUtf8AndOffTheNetwork) {
  const ScopedVariable port("PGPORT", "1");
  const ScopedVariable options("PGOPTIONS", "--synchronous_commit=off");
  const PrivatePostgres postgres(DataDir());
  const Session session(postgres);
  EXPECT_EQ(session.Ask("SHOW fsync"), "on");
  EXPECT_EQ(session.Ask("SHOW synchronous_commit"), "on");
  EXPECT_EQ(session.Ask("SHOW listen_addresses"), "");
  EXPECT_EQ(session.Ask("SHOW server_encoding"), "UTF8");
  EXPECT_EQ(session.Ask("SELECT length('é漢')"), "2");
}

TEST_F(PrivatePostgresTest, QuotesTheNameOfADatabase) {
  const PrivatePostgres postgres(DataDir());
  ASSERT_EQ(Session(postgres).Ask(R"(CREATE DATABASE "a' b\")"), "");
  EXPECT_EQ(Session(postgres.ConnectionString(R"(a' b\)")).Ask("SELECT current_database()"),
            R"(a' b\)");
}

TEST_F(PrivatePostgresTest, LetsNoOtherUserIn) {
  const PrivatePostgres postgres(DataDir());
  for (const fs::path& folder : {root->path(), DataDir() / "postgres", Home()}) {
    EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all) << folder;
  }
  struct stat facts{};
  ASSERT_EQ(stat((DataDir() / "postgres").c_str(), &facts), 0);
  EXPECT_EQ(facts.st_uid, geteuid());
  ASSERT_EQ(stat((Home() / "cluster/postmaster.pid").c_str(), &facts), 0);
  EXPECT_NE(facts.st_uid, 0U);
}

TEST_F(PrivatePostgresTest, RefusesASecondServerOnTheFolder) {
  const PrivatePostgres first(DataDir());
  EXPECT_THAT([] { PrivatePostgres second(DataDir()); },
              ThrowsMessage<Error>(HasSubstr("another server is using the data folder")));
  EXPECT_EQ(Session(first).Ask("SELECT 1"), "1");
}

TEST_F(PrivatePostgresTest, RestartsAPostgresThatDies) {
  std::atomic<bool> back = false;
  const PrivatePostgres postgres(DataDir(), [&](const std::string& line) {
    if (line.ends_with("running again")) back = true;
  });
  Note(Session(postgres), "before the crash");
  kill(PostmasterPid(), SIGKILL);
  ASSERT_TRUE(Eventually([&] { return back.load(); }));
  EXPECT_TRUE(HasNote(postgres, "before the crash"));
}

TEST_F(PrivatePostgresTest, TakesOverFromAKilledServerWhosePostgresHangs) {
  {
    const DoomedServer server(DataDir());
    ASSERT_TRUE(Eventually([] { return fs::exists(DataDir() / "address"); }));
    const Session session(ReadFile(DataDir() / "address"));
    Note(session, "before the kill");
    kill(std::stoi(session.Ask("SELECT pg_backend_pid()")), SIGSTOP);
  }
  EXPECT_TRUE(HasNote(PrivatePostgres(DataDir()), "before the kill"));
}

TEST_F(PrivatePostgresTest, IsNotFooledByAReusedPid) {
  struct stat owner{};
  ASSERT_EQ(stat(Home().c_str(), &owner), 0);
  ProcessOptions options{.argv = {"sleep", "600"}};
  if (geteuid() == 0) options.user = UserId{owner.st_uid, owner.st_gid};
  const Process bystander(options);
  for (const char* name : {"cluster/postmaster.pid", ".s.PGSQL.5432.lock"}) {
    WriteFile(Home() / name, std::to_string(bystander.pid()) + "\n/\n0\n5432\n\n\n\nready\n");
  }
  const PrivatePostgres postgres(DataDir());
  EXPECT_EQ(Session(postgres).Ask("SELECT 1"), "1");
  EXPECT_FALSE(bystander.WaitFor({}));
}

TEST_F(PrivatePostgresTest, SurvivesAKillWhileTheClusterIsMade) {
  const TempDir data;
  {
    const DoomedServer server(data.path());
    const fs::path home = data.path() / "postgres/home";
    ASSERT_TRUE(Eventually(
        [&] { return fs::exists(home / "draft/PG_VERSION") || fs::exists(home / "cluster"); }));
  }
  const PrivatePostgres postgres(data.path());
  EXPECT_EQ(Session(postgres).Ask("SELECT 1"), "1");
}

TEST_F(PrivatePostgresTest, RunsOnACopyOfTheFolder) {
  const TempDir copy;
  ASSERT_TRUE(RunAndCapture({.argv = {"cp", "-r", DataDir(), copy.path() / "data"}}).ok());
  const PrivatePostgres postgres(copy.path() / "data");
  EXPECT_EQ(Session(postgres).Ask("SELECT 'notes'::regclass"), "notes");
}

TEST_F(PrivatePostgresTest, QuotesPostgresWhenItDoesNotStart) {
  const fs::path settings = Home() / "cluster/postgresql.auto.conf";
  WriteFile(settings, "no_such_setting = 1\n");
  EXPECT_THAT(
      [] { PrivatePostgres postgres(DataDir()); },
      ThrowsMessage<Error>(AllOf(HasSubstr("did not start"), HasSubstr("no_such_setting"))));
  WriteFile(settings, "");
}

TEST(PostgresInstallationTest, SaysWhatToInstall) {
  const TempDir data;
  const ScopedVariable programs("TUNEFLEET_POSTGRES_BIN", data.path());
  EXPECT_THAT([&] { PrivatePostgres postgres(data.path()); },
              ThrowsMessage<Error>(HasSubstr("apt-get install postgresql`")));
}

TEST(PostgresInstallationTest, AsksForTheVersionThatMadeTheData) {
  const TempDir data;
  fs::create_directories(data.path() / "postgres/home/cluster");
  WriteFile(data.path() / "postgres/home/cluster/PG_VERSION", "99\n");
  EXPECT_THAT([&] { PrivatePostgres postgres(data.path()); },
              ThrowsMessage<Error>(HasSubstr("apt-get install postgresql-99`")));
}

}  // namespace
}  // namespace tunefleet::server
