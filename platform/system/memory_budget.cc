#include "platform/system/memory_budget.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <utility>
#include <vector>

#include "platform/system/pause.h"

namespace tunefleet {
namespace {

// A tree whose work comes in short pieces is never looked at by its owner.
constexpr std::chrono::seconds kOldestMeasure(1);

// So that each has begun to grow before the next one asks.
constexpr std::chrono::seconds kTimeBetweenRetries(1);
constexpr std::chrono::milliseconds kLookForRoomEvery(100);

}  // namespace

MemoryBudget::Share::Share(MemoryBudget& budget, pid_t root) : budget_(budget) {
  const MutexLock lock(budget_.mutex_);
  tree_ = budget_.trees_.insert(budget_.trees_.end(), {.root = root});
}

MemoryBudget::Share::~Share() {
  const MutexLock lock(budget_.mutex_);
  budget_.trees_.erase(tree_);
}

TreeState MemoryBudget::Share::Look() {
  const TreeState state = InspectDescendants(tree_->root);
  const MutexLock lock(budget_.mutex_);
  if (tree_->ended) return state;
  tree_->bytes = state.resident_bytes;
  tree_->measured = DeadlineIn({});
  tree_->busy = true;
  budget_.Enforce();
  return state;
}

void MemoryBudget::Share::Rest(const std::stop_token& stop) {
  std::uint64_t bytes = 0;
  {
    const MutexLock lock(budget_.mutex_);
    if (!std::exchange(tree_->busy, false) || !tree_->ended) return;
    bytes = tree_->bytes;
  }
  while (!budget_.TakeTurnToRetry(bytes) && Pause(stop, kLookForRoomEvery)) {
  }
}

void MemoryBudget::Enforce() {
  std::vector<Tree*> living;
  std::uint64_t total = 0;
  for (Tree& tree : trees_) {
    if (tree.ended) continue;
    if (tree.measured + kOldestMeasure < DeadlineIn({})) {
      tree.bytes = InspectDescendants(tree.root).resident_bytes;
      tree.measured = DeadlineIn({});
    }
    living.push_back(&tree);
    total += tree.bytes;
  }
  if (total <= bytes_) return;
  std::ranges::sort(living, {},
                    [](const Tree* tree) { return std::pair(tree->busy, ~tree->bytes); });
  const auto spared = std::ranges::find_if(living, &Tree::busy);
  if ((*spared)->bytes > bytes_) return;  // Nothing would help it, and its owner will see that.
  living.erase(spared);
  for (Tree* tree : living) {
    if (total <= bytes_) return;
    kill(tree->root, SIGTERM);
    tree->ended = true;
    total -= tree->bytes;
  }
}

// It had not finished growing, so it needs room for more than it had.
bool MemoryBudget::TakeTurnToRetry(std::uint64_t bytes) {
  const MutexLock lock(mutex_);
  std::uint64_t others = 0;
  for (const Tree& tree : trees_) others += tree.busy ? tree.bytes : 0;
  if ((others > 0 && others + 2 * bytes > bytes_) || DeadlineIn({}) < next_retry_) return false;
  next_retry_ = DeadlineIn(kTimeBetweenRetries);
  return true;
}

}  // namespace tunefleet
