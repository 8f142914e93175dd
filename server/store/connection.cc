#include "server/store/connection.h"

#include <libpq-fe.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <list>
#include <optional>
#include <pqxx/connection>
#include <pqxx/errorhandler>
#include <pqxx/except>
#include <pqxx/nontransaction>
#include <pqxx/notification>
#include <pqxx/result>
#include <pqxx/transaction>
#include <pqxx/version>
#include <unordered_map>
#include <utility>

// What serves both libpqxx 6 and 7 is deprecated in one or the other.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace tunefleet::server {
namespace {

// Rows reads the forms that these choose. The time-out frees the locks of a server that is frozen.
// Plans are kept, and one that was made for a small table must not read all of a large one. So too
// queries say `ORDER BY id + 0`, or `key BETWEEN x AND x ORDER BY key, id`, which no walk along the
// primary key can serve, and join with `LATERAL (... OFFSET 0)`, which is a lookup for each row.
constexpr const char* kSessionSettings =
    "SET client_encoding = 'UTF8'; SET timezone = 'UTC'; SET datestyle = 'ISO';"
    "SET bytea_output = 'hex'; SET extra_float_digits = 3; SET client_min_messages = 'error';"
    "SET default_transaction_isolation = 'read committed'; SET jit = off;"
    "SET enable_seqscan = off; SET enable_bitmapscan = off;"
    "SET idle_in_transaction_session_timeout = '10s'";

// The user, the password, the database's name, the right to connect.
constexpr std::array kDenials = {" 28000\n", " 28P01\n", " 3D000\n", " 42501\n"};

constexpr std::size_t kMostPrepared = 1000;

#if PQXX_VERSION_MAJOR >= 7

void ForbidReconnecting(pqxx::connection& /*connection*/) {}

template <typename Execute>
pqxx::result WithParams(const Params& params, const Execute& execute) {
  pqxx::params converted;
  for (const Param& param : params) converted.append(param.text());
  return execute(converted);
}

#else

// Version 6 would silently open a new session, without our settings and LISTENs.
void ForbidReconnecting(pqxx::connection& connection) { connection.inhibit_reactivation(true); }

template <typename Execute>
pqxx::result WithParams(const Params& params, const Execute& execute) {
  std::vector<const char*> texts;
  texts.reserve(params.size());
  for (const Param& param : params) texts.push_back(param.text() ? param.text()->c_str() : nullptr);
  return execute(pqxx::prepare::make_dynamic_params(texts.begin(), texts.end()));
}

#endif

std::string FirstLine(std::string_view message) {
  return std::string(message.substr(0, message.find('\n')));
}

DatabaseError Away(const std::string& cause) { return {Trouble::kAway, cause}; }

[[noreturn]] void ThrowRefusal(const pqxx::sql_error& error) {
  const std::string& state = error.sqlstate();
  // A deadlock, or a row that went away between being read and being referred to.
  if (state.starts_with("40") || state == "23503") throw Conflict(FirstLine(error.what()));
  if (state == "57014" || state == "55P03") throw DatabaseError(Trouble::kTimeout, error.what());
  // The connection, a standby, resources, the operator, I/O.
  for (const char* kind : {"08", "25", "53", "57", "58"}) {
    if (state.empty() || state.starts_with(kind)) throw Away(error.what());
  }
  throw Error(Error::Code::kInternal, "the database refused: " + FirstLine(error.what()));
}

// libpqxx chooses an exception's class by the code, but does not always pass the code on.
template <typename Call>
auto Translated(const Call& call) {
  try {
    return call();
  } catch (const pqxx::transaction_rollback& error) {
    throw Conflict(FirstLine(error.what()));
  } catch (const pqxx::disk_full& error) {
    throw DatabaseError(Trouble::kFull, error.what());
  } catch (const pqxx::insufficient_privilege& error) {
    throw DatabaseError(Trouble::kDenied, error.what());
  } catch (const pqxx::feature_not_supported& error) {
    throw Away(error.what());  // A migration has outdated this session's prepared statements.
  } catch (const pqxx::sql_error& error) {
    ThrowRefusal(error);
  } catch (const pqxx::failure& error) {
    throw Away(error.what());
  } catch (const pqxx::usage_error& error) {
    throw Away(error.what());  // How version 6 reports some uses of a lost connection.
  }
}

Rows ToRows(const pqxx::result& result) {
  auto columns = std::make_shared<std::vector<std::string>>();
  for (pqxx::row::size_type i = 0; i < result.columns(); ++i) {
    columns->emplace_back(result.column_name(i));
  }
  Rows rows;
  rows.reserve(result.size());
  for (const auto& row : result) {
    std::vector<std::optional<std::string>> fields(columns->size());
    for (pqxx::row::size_type i = 0; i < row.size(); ++i) {
      const pqxx::field field = row[i];
      if (!field.is_null()) fields[i].emplace(field.c_str(), field.size());
    }
    rows.emplace_back(columns, std::move(fields));
  }
  return rows;
}

// libpqxx gives no code for a failure to connect, so libpq tries once more and is asked for it.
[[noreturn]] void ThrowNoConnection(const std::string& url, const std::string& cause) {
  const std::unique_ptr<PGconn, void (*)(PGconn*)> again(PQconnectStart(url.c_str()), PQfinish);
  const std::string host = PQhost(again.get());
  const std::string port = PQport(again.get()) == nullptr ? "" : PQport(again.get());
  // libpq quotes the part of a URL that it cannot read, and that may hold the password.
  if ((PQstatus(again.get()) == CONNECTION_BAD && PQping(url.c_str()) == PQPING_NO_ATTEMPT) ||
      (!host.starts_with('/') && host.find('@', 1) != std::string::npos) ||
      port.find_first_not_of("0123456789") != std::string::npos) {
    throw BadInput(
        "cannot use the database: its URL has a wrong setting, or is not like postgresql://"
        "USER:PASSWORD@HOST/NAME, with signs such as @ and / in the password percent-encoded");
  }
  PQsetErrorVerbosity(again.get(), PQERRORS_SQLSTATE);
  PQreset(again.get());
  const std::string codes = PQerrorMessage(again.get());
  const auto has = [&](const char* code) { return codes.find(code) != std::string::npos; };
  if (PQconnectionNeedsPassword(again.get()) != 0 || std::ranges::any_of(kDenials, has)) {
    throw DatabaseError(Trouble::kDenied, cause);
  }
  throw DatabaseError(has(" 53100\n") ? Trouble::kFull : Trouble::kAway, cause);
}

pqxx::connection Connect(const std::string& url) try {
  return pqxx::connection(url);
} catch (const pqxx::broken_connection& error) {
  ThrowNoConnection(url, error.what());
}

// By default the system takes a quarter of an hour to notice a peer that has vanished. On a unix
// socket these fail, and are not needed.
void LimitSilence(int socket) {
  const auto set = [socket](int option, int value) {
    setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
  };
  set(TCP_KEEPIDLE, 10);
  set(TCP_KEEPINTVL, 5);
  set(TCP_USER_TIMEOUT, 30'000);
}

class Receiver : public pqxx::notification_receiver {
 public:
  Receiver(pqxx::connection& connection, const std::string& channel,
           std::vector<Notification>& arrived)
      : pqxx::notification_receiver(connection, channel), arrived_(arrived) {}

  void operator()(const std::string& payload, int /*backend*/) override {
    arrived_.push_back({channel(), payload});
  }

 private:
  std::vector<Notification>& arrived_;
};

}  // namespace

struct Connection::State {
  explicit State(const std::string& url) : connection(Connect(url)) {}

  template <typename Statement>
  Rows Run(const Statement& statement) {
    return Translated([&] {
      if (work) return ToRows(statement(*work));
      pqxx::nontransaction alone(connection);
      return ToRows(statement(alone));
    });
  }

  pqxx::connection connection;
  pqxx::quiet_errorhandler quiet{connection};
  std::vector<Notification> arrived;
  std::list<Receiver> receivers;
  std::unordered_map<std::string, std::string> prepared;  // Their names, by their text.
  std::int64_t statements = 0;
  std::optional<pqxx::work> work;
};

Connection::Connection(const std::string& url)
    : state_(Translated([&] { return std::make_unique<State>(url); })) {
  ForbidReconnecting(state_->connection);
  LimitSilence(state_->connection.sock());
  Execute(kSessionSettings);
}

Connection::~Connection() = default;

void Connection::Begin() {
  Translated([this] { state_->work.emplace(state_->connection); });
}

void Connection::Commit() {
  Translated([this] { state_->work->commit(); });
  state_->work.reset();
}

void Connection::Rollback() noexcept { state_->work.reset(); }

Rows Connection::Execute(const std::string& sql, const Params& params) {
  if (params.empty())
    return state_->Run([&](pqxx::transaction_base& work) { return work.exec(sql); });
  auto known = state_->prepared.find(sql);
  if (known == state_->prepared.end()) {
    // Those that name a large blob's table are new each time.
    if (state_->prepared.size() == kMostPrepared) {
      for (const auto& each : std::exchange(state_->prepared, {})) {
        Translated([&] { state_->connection.unprepare(each.second); });
      }
    }
    const std::string name = "s" + std::to_string(++state_->statements);
    Translated([&] { state_->connection.prepare(name, sql); });
    known = state_->prepared.emplace(sql, name).first;
  }
  return state_->Run([&](pqxx::transaction_base& work) {
    return WithParams(
        params, [&](const auto& values) { return work.exec_prepared(known->second, values); });
  });
}

void Connection::Listen(const std::string& channel) {
  Translated([&] { state_->receivers.emplace_back(state_->connection, channel, state_->arrived); });
}

std::vector<Notification> Connection::AwaitNotifications(std::chrono::milliseconds timeout) {
  Translated([&] {
    if (!state_->connection.is_open()) throw Away("the connection was lost");
    state_->connection.get_notifs();
    if (!state_->arrived.empty() || timeout.count() <= 0) return;
    state_->connection.await_notification(timeout.count() / 1000, timeout.count() % 1000 * 1000);
  });
  return std::exchange(state_->arrived, {});
}

}  // namespace tunefleet::server
