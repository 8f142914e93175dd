#include "core/job/argument_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "core/job/by_value.h"
#include "core/job/checks.h"
#include "core/job/contents.h"
#include "core/job/limits.h"
#include "core/job/tolerance.h"

namespace tunefleet {
namespace {

using job_checks::Quoted;

std::uint64_t StartInOwner(const ResolvedArgument& argument) {
  return argument.same_as ? argument.same_as->offset_bytes : 0;
}

bool LiesWithin(const ResolvedArgument& inner, const ResolvedArgument& outer) {
  return StartInOwner(inner) >= StartInOwner(outer) &&
         StartInOwner(inner) + inner.bytes() <= StartInOwner(outer) + outer.bytes();
}

bool HasOwnTolerance(const v1::Argument& argument) {
  return argument.has_rtol() || argument.has_atol();
}

}  // namespace

ArgumentList::ArgumentList(const v1::Job& job, const Problem& problem,
                           const std::function<bool(std::size_t position)>& has_answer) {
  for (const FlatArgument& argument : problem.arguments()) {
    rules_.emplace_back(job, argument, problem, has_answer(rules_.size()));
  }
  ReadSameAs(problem.arguments());
  GroupByOwner();
  const auto is_compared = [&](std::size_t position) { return rules_[position].is_compared(); };
  for (std::size_t owner = 0; owner < rules_.size(); ++owner) {
    if (named_[owner]) continue;
    const Positions sharers = SharersOf(owner);
    if (std::ranges::none_of(sharers, is_compared) && !job.verify().disabled()) {
      for (const std::size_t position : sharers) {
        rules_[position] = ArgumentRule(job, rules_[position].flat(), problem, /*has_answer=*/true);
      }
    }
    if (sharers.size() > 1) ShareAccess(sharers);
    if (std::ranges::none_of(sharers, is_compared)) continue;
    // An answer is for the memory, by whichever of its names the verification knows it.
    if (std::ranges::any_of(sharers, has_answer)) {
      has_answered_ = true;
    } else {
      unanswered_.push_back(owner);
    }
  }
}

ArgumentList::Positions ArgumentList::SharersOf(std::size_t owner) const {
  const auto found = sharers_.find(owner);
  return found == sharers_.end() ? Positions{owner} : found->second;
}

void ArgumentList::ReadSameAs(const std::vector<FlatArgument>& arguments) {
  std::set<std::string_view> names;
  for (const FlatArgument& argument : arguments) {
    if (!names.insert(argument.name).second) {
      throw BadInput("two arguments are called " + Quoted(argument.name), argument.field);
    }
  }
  for (const ArgumentRule& rule : rules_) {
    std::optional<std::size_t>& named = named_.emplace_back();
    const std::string& name = rule.given().same_as();
    if (name.empty()) continue;
    named = FindArgument(arguments, name, rule.flat().field + ".same_as", rule.flat().parent);
    if (!rules_[*named].can_share()) {
      rule.Refuse(Quoted(name) + " is no buffer in global memory, so it cannot be shared",
                  "same_as");
    }
  }
}

void ArgumentList::GroupByOwner() {
  std::vector<std::size_t> depths(rules_.size());
  for (std::size_t position = 0; position < rules_.size(); ++position) {
    order_.push_back(position);
    std::size_t owner = position;
    for (; named_[owner]; owner = *named_[owner]) {
      if (++depths[position] <= rules_.size()) continue;
      rules_[owner].Refuse(
          "`same_as` leads back to it; one of the buffers must have the memory itself", "same_as");
    }
    if (owner != position) {
      sharers_.try_emplace(owner, Positions{owner}).first->second.push_back(position);
    }
    if (rules_[position].given().not_passed() && std::ranges::count(named_, position) == 0) {
      rules_[position].Refuse("it is not passed, and no other argument is the `same_as` it",
                              "passed");
    }
  }
  std::ranges::stable_sort(order_, {}, [&](std::size_t position) { return depths[position]; });
}

void ArgumentList::ShareAccess(const Positions& sharers) {
  const auto any_has = [&](v1::Access access) {
    return std::ranges::any_of(sharers, [&](std::size_t position) {
      const v1::Argument& given = rules_[position].given();
      if (given.access() != v1::ACCESS_UNSPECIFIED) return given.access() == access;
      return access == v1::ACCESS_READ && !given.not_passed();
    });
  };
  v1::Access access = v1::ACCESS_READ;
  if (any_has(v1::ACCESS_SCRATCH)) access = v1::ACCESS_SCRATCH;
  if (any_has(v1::ACCESS_WRITE)) access = v1::ACCESS_WRITE;
  if (any_has(v1::ACCESS_READ_WRITE) || (access != v1::ACCESS_READ && any_has(v1::ACCESS_READ))) {
    access = v1::ACCESS_READ_WRITE;
  }
  rules_[sharers.front()].set_access(access);
}

std::vector<ResolvedArgument> ArgumentList::Resolve(const Bindings& bindings,
                                                    const Language& language) const {
  std::vector<ResolvedArgument> resolved(rules_.size());
  for (const std::size_t position : order_) {
    if (named_[position]) {
      Place(position, bindings, language, resolved);
    } else {
      resolved[position] = rules_[position].Resolve(bindings, language);
    }
  }
  // Fields come after their structs.
  for (std::size_t position = rules_.size(); position-- > 0;) {
    const FlatArgument& flat = rules_[position].flat();
    ResolvedArgument& argument = resolved[position];
    if (IsStruct(*flat.given)) LayOutStruct(position, flat.fields, resolved);
    job_checks::RequireAtMost(argument.passed_bytes(), kMaxValueBytes, "bytes in a value",
                              flat.field);
    argument.contents_key = ContentsKey(argument);
  }
  for (const auto& [owner, sharers] : sharers_) {
    RequireComparable(sharers, resolved);
    CompareAsWhole(sharers, resolved);
  }
  for (const std::size_t owner : unanswered_) resolved[owner].against_baseline = true;
  return resolved;
}

void ArgumentList::Place(std::size_t view, const Bindings& bindings, const Language& language,
                         std::vector<ResolvedArgument>& resolved) const {
  const std::size_t named = named_[view].value();
  const ResolvedArgument& placed = resolved[view] =
      rules_[view].ResolveView(bindings, language, resolved[named], named);
  const ResolvedArgument& owner = resolved[placed.same_as.value().position];
  if (LiesWithin(placed, owner)) return;
  rules_[view].Refuse(
      fmt::format("it ends {} bytes into {}, which has only {}",
                  StartInOwner(placed) + placed.bytes(), Quoted(owner.name), owner.bytes()),
      "size");
}

// The memory is compared once, as its owner's elements, so every sharer has to fit that comparison.
void ArgumentList::RequireComparable(const Positions& sharers,
                                     const std::vector<ResolvedArgument>& resolved) const {
  const ResolvedArgument& owner = resolved[sharers.front()];
  const auto is_compared = [&](std::size_t position) { return rules_[position].is_compared(); };
  if (std::ranges::none_of(sharers, is_compared)) return;
  for (const std::size_t position : sharers) {
    const ArgumentRule& rule = rules_[position];
    const ResolvedArgument& sharer = resolved[position];
    const auto refuse = [&](std::string_view cause, std::string_view key) {
      rule.Refuse(fmt::format("the memory of {} is compared as a whole, as {}, {}",
                              Quoted(owner.name), NameOf(owner.type), cause),
                  key);
    };
    if (!rule.is_compared()) {
      const bool is_covered = std::ranges::any_of(sharers, [&](std::size_t other) {
        return is_compared(other) && LiesWithin(sharer, resolved[other]);
      });
      if (rule.given().access() == v1::ACCESS_UNSPECIFIED ||
          rule.given().access() == v1::ACCESS_READ || is_covered) {
        continue;
      }
      refuse("so no part of it can be written and left unchecked", "access");
    }
    if (PartTypeOf(sharer.type) != PartTypeOf(owner.type)) {
      refuse("so an output in it must have that type", "type");
    }
    if (sharer.type == owner.type && sharer.count == owner.count) continue;
    if (sharer.expected) refuse("so `verify.expected` must name that buffer instead", "");
    if (sharer.compare != v1::COMPARE_ELEMENTS) refuse("so a part has no `compare`", "compare");
  }
}

void ArgumentList::CompareAsWhole(const Positions& sharers,
                                  std::vector<ResolvedArgument>& resolved) const {
  ResolvedArgument& owner = resolved[sharers.front()];
  const v1::Argument* tolerant = &rules_[sharers.front()].given();
  for (const std::size_t position : sharers | std::views::drop(1)) {
    if (!rules_[position].is_compared()) continue;
    const v1::Argument& given = rules_[position].given();
    ResolvedArgument& view = resolved[position];
    const bool tolerances_differ =
        HasOwnTolerance(given) && HasOwnTolerance(*tolerant) &&
        (OwnRtol(given) != OwnRtol(*tolerant) || OwnAtol(given) != OwnAtol(*tolerant));
    if (tolerances_differ || (owner.compare != v1::COMPARE_NONE && owner.compare != view.compare) ||
        (owner.expected && view.expected && owner.expected->digest != view.expected->digest)) {
      rules_[position].Refuse(
          fmt::format("the memory of {} is compared once, so its outputs must agree in `compare`, "
                      "`rtol`, `atol` and `expected`",
                      Quoted(owner.name)),
          "");
    }
    if (HasOwnTolerance(given) || owner.compare == v1::COMPARE_NONE) {
      owner.tolerance = view.tolerance;
      tolerant = &given;
    }
    owner.compare = std::exchange(view.compare, v1::COMPARE_NONE);
    if (view.expected) owner.expected = std::exchange(view.expected, std::nullopt);
  }
}

}  // namespace tunefleet
