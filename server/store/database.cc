#include "server/store/database.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <span>

namespace tunefleet::server {
namespace {

constexpr int kMostAttempts = 8;
constexpr std::size_t kMostRowsPerInsert = 32;
constexpr std::chrono::seconds kLongestWaitForConnection(10);

// "($1,$2),($3,$4)".
std::string Placeholders(std::size_t rows, std::size_t columns) {
  std::string text = "(";
  for (std::size_t index = 0; index < rows * columns; ++index) {
    if (index > 0) text += index % columns == 0 ? "),(" : ",";
    text += "$" + std::to_string(index + 1);
  }
  return text + ")";
}

}  // namespace

std::optional<Row> Transaction::QueryRow(const std::string& sql, const Params& params) {
  Rows rows = Query(sql, params);
  if (rows.empty()) return std::nullopt;
  return std::move(rows.front());
}

Rows Transaction::Insert(const std::string& into, std::vector<Params> rows,
                         const std::string& rest) {
  Rows returned;
  std::string statement;
  std::size_t statement_rows = 0;
  for (std::span rest_of_rows(rows); !rest_of_rows.empty();) {
    // Only powers of two, so that few statements have to be prepared.
    const std::size_t count = std::bit_floor(std::min(rest_of_rows.size(), kMostRowsPerInsert));
    if (std::exchange(statement_rows, count) != count) {
      statement = fmt::format("INSERT INTO {} VALUES {} {}", into,
                              Placeholders(count, rest_of_rows.front().size()), rest);
    }
    Params params;
    params.reserve(count * rest_of_rows.front().size());
    for (Params& row : rest_of_rows.first(count)) std::ranges::move(row, back_inserter(params));
    std::ranges::move(Query(statement, params), back_inserter(returned));
    rest_of_rows = rest_of_rows.subspan(count);
  }
  return returned;
}

void Transaction::SendNews() {
  if (news_.empty()) return;
  std::vector<std::string> channels;
  std::vector<std::int64_t> ids;
  for (const auto& [topic, id] : news_) {
    channels.push_back(ChannelOf(topic));
    ids.push_back(id);
  }
  Query("SELECT pg_notify(channel, id) FROM unnest($1::text[], $2::text[]) AS news(channel, id)",
        {channels, ids});
}

// A place in the pool, and the connection that fills it.
class Database::Loan {
 public:
  explicit Loan(Database& pool) : pool_(pool) {
    const MutexLock lock(pool_.mutex_);
    const auto has_place = [this]() REQUIRES(pool_.mutex_) { return pool_.free_places_ > 0; };
    if (!pool_.place_freed_.wait_for(pool_.mutex_, kLongestWaitForConnection, has_place)) {
      throw Error(Error::Code::kUnavailable, "all connections to the database are busy");
    }
    --pool_.free_places_;
    if (pool_.idle_.empty()) return;
    connection_ = std::move(pool_.idle_.back());
    pool_.idle_.pop_back();
  }

  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  ~Loan() {
    if (connection_) connection_->Rollback();
    const MutexLock lock(pool_.mutex_);
    if (connection_) pool_.idle_.push_back(std::move(connection_));
    ++pool_.free_places_;
    pool_.place_freed_.notify_one();
  }

  [[nodiscard]] bool connected() const { return connection_ != nullptr; }

  Connection& connection() {
    if (!connection_) connection_ = std::make_unique<Connection>(pool_.url_);
    return *connection_;
  }

  // Whatever broke this connection has most likely broken the idle ones too.
  void DiscardAll() {
    connection_.reset();
    std::vector<std::unique_ptr<Connection>> idle;
    const MutexLock lock(pool_.mutex_);
    idle.swap(pool_.idle_);
  }

 private:
  Database& pool_;
  std::unique_ptr<Connection> connection_;
};

void Database::RunAlone(const std::string& sql) {
  Loan loan(*this);
  try {
    loan.connection().Execute(sql);
  } catch (const DatabaseError& error) {
    if (error.trouble() == Trouble::kAway) loan.DiscardAll();
    NoteTrouble(error, /*holds_up_tuning=*/false);
    throw;
  }
}

void Database::Run(const std::function<void(Transaction&)>& work) {
  const TransactionTimer timer;
  for (int attempt = 1;; ++attempt) {
    Loan loan(*this);
    bool may_repeat = loan.connected();
    try {
      Connection& connection = loan.connection();
      Transaction transaction(connection);
      connection.Begin();
      work(transaction);
      transaction.SendNews();
      may_repeat = false;
      connection.Commit();
      transaction.tally().Publish();
      return;
    } catch (const Conflict&) {
      if (attempt == kMostAttempts) throw;
    } catch (const DatabaseError& error) {
      const bool is_lost = error.trouble() == Trouble::kAway;
      if (is_lost) loan.DiscardAll();
      if (is_lost && may_repeat && attempt < kMostAttempts) continue;
      NoteTrouble(error, /*holds_up_tuning=*/use_ == Use::kTuning);
      throw;
    }
  }
}

}  // namespace tunefleet::server
