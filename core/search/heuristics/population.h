#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/search/history.h"
#include "core/search/proposer.h"

namespace tunefleet {

inline constexpr int kMaxRounds = 1000000000;

// The base of the heuristics that move some members through the space. There are no generations to
// wait for: members take turns to step, each step lands whenever its trial finishes, and a member
// may have several under way. A step onto a finished config lands at once, and costs no trial.
//
// Members start at random configs, or at the best so far when a search is taken over.
class Population : public Proposer {
 public:
  std::optional<Point> Propose() final;

 protected:
  // After `rounds` trials for each member, all start afresh.
  Population(const SearchContext& search, std::size_t size, std::uint64_t rounds);

  // The config of the space that the member wants to try, be it tried already or not.
  virtual Point Step(std::size_t member) = 0;

  // The result of one of its steps. By default it moves there if that is no worse.
  virtual void Land(std::size_t member, const Outcome& outcome);

  // The member has been put at a new start.
  virtual void Placed(std::size_t /*member*/) {}

  [[nodiscard]] const SearchContext& search() const { return search_; }
  [[nodiscard]] std::vector<Outcome>& members() { return members_; }
  [[nodiscard]] const Outcome& AnyMember();
  [[nodiscard]] std::size_t BestMember() const;
  [[nodiscard]] std::size_t WorstMember() const;

 private:
  void CollectResults();
  void Place(const Outcome& outcome);
  std::optional<Point> NextStep(std::size_t member);

  SearchContext search_;
  std::size_t size_;
  std::uint64_t lifetime_;  // In steps.
  std::uint64_t steps_ = 0;
  std::size_t scouts_ = 0;  // Random starts asked for, or found in the history.
  std::size_t finished_read_ = 0;
  std::vector<Outcome> members_;
  std::unordered_map<Point, std::size_t, PointHash> flights_;  // The member of each pending step.
};

}  // namespace tunefleet
