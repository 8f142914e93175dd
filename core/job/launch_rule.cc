#include "core/job/launch_rule.h"

#include <fmt/core.h>

#include "core/job/checks.h"

namespace tunefleet {
namespace {

std::vector<Formula> ParseExtents(const google::protobuf::RepeatedPtrField<std::string>& texts,
                                  const LetList& let, const std::string& launch_field,
                                  const std::string& key) {
  const std::string field = launch_field + '.' + key;
  job_checks::RequireAtMost(texts.size(), 3, "dimensions", field);
  std::vector<Formula> extents;
  for (const std::string& text : texts) {
    extents.emplace_back(Expression(text, job_checks::ItemField(field, extents.size()), key), let);
  }
  return extents;
}

}  // namespace

LaunchRule::LaunchRule(const v1::Launch& launch, const Language& language, const LetList& let,
                       const std::string& field)
    : block_(ParseExtents(launch.block(), let, field, "block")),
      threads_(ParseExtents(launch.threads(), let, field, "threads")),
      grid_(ParseExtents(launch.grid(), let, field, "grid")),
      cluster_(ParseExtents(launch.cluster(), let, field, "cluster")),
      cooperative_(launch.cooperative()) {
  if (language.is_jit && (grid_.empty() || Formulas().size() > grid_.size() || cooperative_ ||
                          !launch.shared_bytes().empty())) {
    throw BadInput(
        "a Triton kernel's launch has a `grid` and nothing else, such as "
        "`launch: {grid: [\"ceil_div(n, BLOCK)\"]}`",
        field);
  }
  if (language.is_jit) return;
  if (!cluster_.empty() && !language.has_clusters) {
    throw BadInput("only CUDA has clusters", field + ".cluster");
  }
  if (cooperative_ && !language.has_cooperative_launches) {
    throw BadInput(fmt::format("{} has no cooperative launches", language.name),
                   field + ".cooperative");
  }
  if (block_.empty()) {
    throw BadInput("a GPU kernel needs a launch, such as `launch: {block: [256], threads: [n]}`",
                   field);
  }
  if (threads_.empty() == grid_.empty()) {
    throw BadInput("a launch needs either `threads` (in all) or `grid` (in blocks)", field);
  }
  if (!launch.shared_bytes().empty()) {
    shared_bytes_.emplace(
        Expression(launch.shared_bytes(), field + ".shared_bytes", "shared_bytes"), let);
  }
}

std::vector<Formula> LaunchRule::Formulas() const {
  std::vector<Formula> all = block_;
  all.insert(all.end(), threads_.begin(), threads_.end());
  all.insert(all.end(), grid_.begin(), grid_.end());
  all.insert(all.end(), cluster_.begin(), cluster_.end());
  if (shared_bytes_) all.push_back(*shared_bytes_);
  return all;
}

ResolvedLaunch LaunchRule::Resolve(const Bindings& bindings) const {
  ResolvedLaunch launch;
  for (std::size_t i = 0; i < block_.size(); ++i) launch.block[i] = bindings.CountOf(block_[i], 1);
  for (std::size_t i = 0; i < grid_.size(); ++i) launch.grid[i] = bindings.CountOf(grid_[i], 1);
  for (std::size_t i = 0; i < threads_.size(); ++i) {
    launch.grid[i] = (bindings.CountOf(threads_[i], 1) - 1) / launch.block[i] + 1;
  }
  if (shared_bytes_) launch.shared_bytes = bindings.CountOf(*shared_bytes_, 0);
  launch.cooperative = cooperative_;
  if (!cluster_.empty()) launch.cluster = {1, 1, 1};
  for (std::size_t i = 0; i < cluster_.size(); ++i) {
    const std::uint64_t blocks = launch.cluster.value()[i] = bindings.CountOf(cluster_[i], 1);
    if (launch.grid[i] % blocks == 0) continue;
    if (threads_.empty()) {
      throw cluster_[i].expression().ErrorFor(fmt::format(
          "{} does not divide the grid's {} blocks in {}", blocks, launch.grid[i], "xyz"[i]));
    }
    launch.grid[i] += blocks - launch.grid[i] % blocks;
  }
  return launch;
}

}  // namespace tunefleet
