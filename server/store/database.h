#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/mutex.h"
#include "server/store/connection.h"
#include "server/store/news.h"
#include "server/tally/tally.h"

namespace tunefleet::server {

// What the functions of this folder work through. Code outside the folder only passes it on.
class Transaction {
 public:
  explicit Transaction(Connection& connection) : connection_(connection) {}

  Rows Query(const std::string& sql, const Params& params = {}) {
    return connection_.Execute(sql, params);
  }

  // The first row, if there is one.
  std::optional<Row> QueryRow(const std::string& sql, const Params& params = {});

  // "INSERT INTO <into> VALUES <rows> <rest>", for any number of rows.
  Rows Insert(const std::string& into, std::vector<Params> rows, const std::string& rest = {});

  // Every server hears of it, if and when this commits.
  void Announce(Topic topic, std::int64_t id = 0) { news_.emplace(topic, id); }

  // Counted in the metrics, if and when this commits.
  Tally& tally() { return tally_; }

 private:
  friend class Database;

  void SendNews();

  Connection& connection_;
  std::set<News> news_;
  Tally tally_;
};

// A pool of connections. Thread-safe. Its calls throw as those of Connection do.
class Database {
 public:
  // Calls have a pool of their own, so that no slow one holds up a heartbeat.
  enum class Use : std::uint8_t { kTuning, kCalls };

  explicit Database(std::string url, Use use = Use::kTuning)
      : url_(std::move(url)), use_(use), free_places_(use == Use::kTuning ? 16 : 12) {}

  // Runs `work` in a transaction, commits, and returns its result. After a lost race or on a stale
  // connection it starts again, so `work` must change nothing outside the transaction. It must not
  // call Transact. After kUnavailable the transaction may or may not have been committed.
  template <typename Work>
  auto Transact(const Work& work) {
    using Result = std::invoke_result_t<Work, Transaction&>;
    if constexpr (std::is_void_v<Result>) {
      Run(work);
    } else {
      std::optional<Result> result;
      Run([&](Transaction& transaction) { result.emplace(work(transaction)); });
      return *std::move(result);
    }
  }

  // For a statement that no transaction may hold.
  void RunAlone(const std::string& sql);

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  class Loan;

  void Run(const std::function<void(Transaction&)>& work);

  const std::string url_;
  const Use use_;
  Mutex mutex_;
  std::condition_variable_any place_freed_;
  std::size_t free_places_ GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Connection>> idle_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::server
