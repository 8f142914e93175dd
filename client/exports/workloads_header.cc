#include "client/exports/workloads_header.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "client/exports/c_conditions.h"
#include "client/exports/c_support.h"
#include "core/base/error.h"
#include "core/identity/placeholders.h"
#include "core/language/language.h"
#include "core/lookup/distance.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

// More than a workload has values.
constexpr int kRanksOfAMatch = 1000;

// Of C, C++ and their preprocessor, each between spaces.
constexpr std::string_view kReservedWords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default defined delete do double dynamic_cast else enum explicit"
    " export extern false float for friend goto if inline int long mutable namespace new noexcept"
    " not not_eq nullptr operator or or_eq private protected public register reinterpret_cast"
    " requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof typeof_unqual union"
    " unsigned using virtual void volatile wchar_t while xor xor_eq NULL ";

// A member of one of the header's structs.
struct Member {
  template <typename T>
  [[nodiscard]] bool Has() const {
    return std::ranges::any_of(values, [](const Value& v) { return std::holds_alternative<T>(v); });
  }

  [[nodiscard]] std::string_view type() const {
    if (Has<std::string>()) return "const char*";
    if (Has<double>()) return "double";
    return Has<std::int64_t>() ? "long long" : "int";
  }

  // What the lookup is asked for when a caller gives `value` here. Nothing if no caller can.
  [[nodiscard]] std::optional<Value> Asked(const Value& value) const {
    const std::optional<double> number = AsNumber(value);
    if (Has<std::string>() != std::holds_alternative<std::string>(value)) return std::nullopt;
    if (!number || values.contains(value)) return value;
    const auto alike = std::ranges::find(values, number, AsNumber);
    if (Has<double>()) return alike == values.end() ? Value(*number) : *alike;
    if (Has<bool>())
      return *number == 0 || *number == 1 ? std::optional<Value>(*number == 1) : std::nullopt;
    if (std::holds_alternative<std::int64_t>(value)) return value;
    if (*number != std::floor(*number) || std::abs(*number) >= 0x1p63) return std::nullopt;
    return static_cast<std::int64_t>(*number);
  }

  std::string identifier{};
  std::set<Value> values{};  // Those that the bests have.
};

using Members = std::map<std::string, Member>;

void ChooseIdentifiers(Members& members) {
  std::set<std::string> taken;
  for (auto& [name, member] : members) {
    std::string identifier = AsIdentifier(name);
    if (identifier.empty() || std::isalpha(static_cast<unsigned char>(identifier[0])) == 0 ||
        absl::StartsWithIgnoreCase(identifier, "tunefleet")) {
      identifier.insert(0, "p");
    }
    while (kReservedWords.find(' ' + identifier + ' ') != std::string_view::npos ||
           (identifier != name && members.contains(identifier)) ||
           !taken.insert(identifier).second) {
      identifier += '_';
    }
    member.identifier = std::move(identifier);
  }
}

std::string Declarations(const Members& members) {
  std::string text;
  for (const auto& [name, member] : members) {
    text += fmt::format("  {} {};\n", member.type(), member.identifier);
  }
  return text;
}

class WorkloadsHeaderWriter {
 public:
  WorkloadsHeaderWriter(const BestSet& set, const Values& given, const std::string& profile,
                        const TargetTest& is_meant)
      : set_(set), given_(given), is_meant_(is_meant) {
    index_.PutAll(set);
    request_.set_kernel_hash(set.bests.at(0).kernel_hash());
    *request_.mutable_target() = set.bests[0].target();
    request_.set_profile(profile);
    request_.set_profile(index_.Find(request_).key.profile);
    for (const v1::Best& best : set.bests) {
      if (KeyOf(best).profile == request_.profile()) bests_.push_back(&best);
    }
    if (bests_.empty()) throw Error(Error::Code::kNotFound, "there is no best for this profile");
    newest_ = *std::ranges::max_element(bests_, {}, &v1::Best::job_id);
    name_ = AsIdentifier(newest_->job_name());
    FindWorkloadMembers();
  }

  std::string Write() && {
    std::string choices;
    std::string dispatch;
    const std::map<std::string, const v1::Best*> examples = NewestOfEachArchitecture();
    std::vector<std::string> places;
    for (const auto& [architecture, example] : examples) {
      const v1::Target& target = example->target();
      const std::string function =
          WithOwnNames("$on_") + fmt::format("{}_of_{}", places.size(), name_);
      places.push_back(AsComment(
          fmt::format("  {}: as for {} with {}", architecture, target.device(), target.toolkit())));
      choices += Choice(function, target);
      dispatch +=
          fmt::format(fmt::runtime(WithOwnNames("  if ({}$same($arch, {})) $i = {}(&$w);\n")),
                      examples.size() == 1 ? WithOwnNames("!$arch || ") : "",
                      AsStringLiteral(architecture), function);
    }
    if (configs_.empty()) {
      throw Error(Error::Code::kNotFound, examples.empty()
                                              ? "no best names its device's architecture"
                                              : "no best suits any workload with these values");
    }
    FindConfigMembers();
    return Assemble(fmt::format("{}\n", fmt::join(places, "\n")), choices, dispatch);
  }

 private:
  void FindWorkloadMembers() {
    for (const auto& entry : newest_->workload()) {
      if (!given_.contains(entry.first)) workload_[entry.first];
    }
    for (auto& [name, member] : workload_) {
      for (const v1::Best* best : bests_) {
        const auto value = best->workload().find(name);
        if (value != best->workload().end()) member.values.insert(FromProto(value->second));
      }
      const bool has_numbers = member.Has<std::int64_t>() || member.Has<double>();
      if (member.Has<std::string>() ? has_numbers || member.Has<bool>()
                                    : has_numbers && member.Has<bool>()) {
        throw BadInput(fmt::format(
            "\"{0}\" has values of several types; choose one with --workload {0}=VALUE", name));
      }
    }
    if (workload_.empty()) throw BadInput("the bests have no value that is left to choose by");
    ChooseIdentifiers(workload_);
  }

  void FindConfigMembers() {
    for (const Values& config : configs_) {
      for (const auto& [name, value] : config) config_[name].values.insert(value);
    }
    if (std::ranges::any_of(configs_,
                            [&](const Values& c) { return c.size() != config_.size(); })) {
      throw BadInput("the bests have different parameters; give the job's file");
    }
    ChooseIdentifiers(config_);
  }

  // Headers are for code that is compiled ahead of time, as by nvcc.
  [[nodiscard]] std::map<std::string, const v1::Best*> NewestOfEachArchitecture() const {
    const auto merit = [](const v1::Best* best) {
      return std::pair(!OtherCompilerOf(best->target().toolkit()).empty(),
                       best->publish_time().seconds());
    };
    std::map<std::string, const v1::Best*> newest;
    for (const v1::Best* best : bests_) {
      if (best->target().architecture().empty()) continue;
      const v1::Best*& held = newest.try_emplace(best->target().architecture(), best).first->second;
      if (merit(best) > merit(held)) held = best;
    }
    return newest;
  }

  // The given values, and the others as `known` has them.
  [[nodiscard]] std::optional<Values> AskedFor(const ValueMap& known) const {
    Values asked = given_;
    for (const auto& [name, member] : workload_) {
      const auto value = known.find(name);
      const auto meant =
          value == known.end() ? std::nullopt : member.Asked(FromProto(value->second));
      if (!meant) return std::nullopt;
      asked[name] = *meant;
    }
    return asked;
  }

  // Only on these can a match be exact, or evidence be about the very workload.
  [[nodiscard]] std::set<Values> KnownWorkloads() const {
    std::set<Values> known;
    const auto add = [&](const ValueMap& workload) {
      if (std::optional<Values> asked = AskedFor(workload)) known.insert(*std::move(asked));
    };
    for (const v1::Best* best : bests_) add(best->workload());
    for (const v1::KernelRules& rules : set_.rules) {
      for (const v1::Evidence& evidence : rules.evidence()) add(evidence.workload());
    }
    return known;
  }

  std::size_t PlaceOf(const ValueMap& config) {
    const auto [place, is_new] = places_.try_emplace(FromProto(config), configs_.size());
    if (is_new) configs_.push_back(place->first);
    return place->second;
  }

  [[nodiscard]] std::string Read(const std::string& name) const {
    return WithOwnNames("$w->") + workload_.at(name).identifier;
  }

  // A test for each of `values` that is not built in.
  [[nodiscard]] std::vector<std::string> Equalities(const Values& values) const {
    std::vector<std::string> tests;
    for (const auto& [name, value] : values) {
      if (!workload_.contains(name)) continue;
      if (const auto* flag = std::get_if<bool>(&value)) {
        tests.push_back(Read(name) + (*flag ? " != 0" : " == 0"));
      } else if (std::holds_alternative<std::string>(value)) {
        tests.push_back(WithOwnNames("$same(") + Read(name) + ", " + AsLiteral(value) + ')');
      } else {
        tests.push_back(Read(name) + " == " + NumberFor(workload_.at(name), value));
      }
    }
    return tests;
  }

  static std::string NumberFor(const Member& member, const Value& value) {
    return AsLiteral(member.Has<double>() ? Value(AsNumber(value).value_or(0)) : value);
  }

  std::string Choice(const std::string& function, const v1::Target& target) {
    *request_.mutable_target() = target;
    std::string body = WithOwnNames("  $nearest $n = {-1, 0, 0};\n");
    for (const auto& [name, member] : workload_) {
      if (member.Has<double>())
        body += fmt::format("  if ({0} - {0} != 0) return -1;\n", Read(name));
    }
    for (const Values& workload : KnownWorkloads()) {
      *request_.mutable_workload() = ToProto(workload);
      const auto answer = index_.Find(request_).response;
      const bool is_served = answer && FindEvidenceInArchitecture(set_, answer->best(), workload,
                                                                  is_meant_) == nullptr;
      body += fmt::format("  if ({}) return {};\n", fmt::join(Equalities(workload), " && "),
                          is_served ? std::to_string(PlaceOf(answer->config())) : "-1");
    }
    *request_.mutable_workload() = ToProto(AskedFor(newest_->workload()).value());
    for (const lookup::Fallback& fallback : index_.Fallbacks(request_)) body += Offer(fallback);
    return Function(function, body + WithOwnNames("  return $n.$index;\n"));
  }

  [[nodiscard]] std::string Function(const std::string& function, const std::string& body) const {
    return fmt::format("static inline int {}(const struct tunefleet_{}_workload* {}) {{\n{}}}\n",
                       function, name_, WithOwnNames("$w"), body);
  }

  // Empty if it can stand in for none of the header's workloads.
  std::string Offer(const lookup::Fallback& fallback) {
    const v1::Best& best = fallback.best;
    const Values own = FromProto(best.workload());
    const lookup::WorkloadShape shape(own, best.usage());
    const std::optional<Values> asked = AskedFor(best.workload());
    const auto distance = asked ? DistanceTo(*asked, shape, shape.Coordinates(own)) : std::nullopt;
    if (!distance) return "";

    CNames names = {.constants = FromProto(best.config()), .variables = {}};
    for (const auto& [name, value] : *asked) {
      if (!shape.fixed.contains(name) && workload_.contains(name)) {
        names.variables[name] = {.code = Read(name), .is_float = workload_.at(name).Has<double>()};
      } else {
        names.constants.emplace(name, value);
      }
    }
    const auto distance_to = [&](const Values& sizes) {
      std::vector<std::string> ratios;
      for (const auto& [name, value] : *asked) {
        if (shape.fixed.contains(name)) continue;
        ratios.push_back(fmt::format("{}((double){}, {})", WithOwnNames("$ratio"),
                                     workload_.contains(name) ? Read(name) : AsLiteral(value),
                                     AsLiteral(AsNumber(sizes.at(name)).value_or(0))));
      }
      return fmt::to_string(fmt::join(ratios, " * "));
    };
    // Without sizes, it could serve only a workload that has a line of its own.
    if (names.variables.empty()) return "";
    for (const auto& [name, value] : FromProto(fallback.limits)) {
      names.constants["device." + name] = value;
    }
    const std::optional<std::string> checks = ConditionsInC(fallback.conditions, names);
    if (!checks) return "";
    std::vector<std::string> tests = Equalities(shape.fixed);
    if (!checks->empty()) tests.push_back(FunctionThatChecks(*checks) + WithOwnNames("($w)"));
    for (const Values& failure : fallback.failures) {
      if (failure != own) tests.push_back(distance_to(own) + " <= " + distance_to(failure));
    }
    return fmt::format("  {}{}{}, {}, {});\n",
                       tests.empty() ? "" : fmt::format("if ({})\n    ", fmt::join(tests, " && ")),
                       WithOwnNames("$offer(&$n, "), PlaceOf(best.config()),
                       fallback.match * kRanksOfAMatch + distance->unshared_axes, distance_to(own));
  }

  std::string FunctionThatChecks(const std::string& statements) {
    const auto [known, is_new] = checkers_.try_emplace(
        statements, WithOwnNames("$suits_") + fmt::format("{}_of_{}", checkers_.size(), name_));
    if (is_new) {
      checks_ +=
          Function(known->second, WithOwnNames("  (void)$w;\n") + statements + "  return 1;\n");
    }
    return known->second;
  }

  // Each with its place.
  [[nodiscard]] std::vector<std::string> Rows() const {
    std::vector<std::string> rows;
    for (const Values& config : configs_) {
      std::string row = std::to_string(rows.size());
      for (const auto& [name, member] : config_) {
        const Value& value = config.at(name);
        row += ", " + (member.Has<std::string>() ? AsStringLiteral(ToCodeText(value))
                                                 : NumberFor(member, value));
      }
      rows.push_back(std::move(row));
    }
    return rows;
  }

  [[nodiscard]] std::string Assemble(const std::string& places, const std::string& choices,
                                     const std::string& dispatch) const {
    std::set<std::string> identifiers;
    std::vector<std::string> columns = {"index"};
    for (const auto& [name, member] : workload_) identifiers.insert(member.identifier);
    for (const auto& [name, member] : config_) {
      identifiers.insert(columns.emplace_back(member.identifier));
    }
    std::string hide;
    std::string restore;
    for (const std::string& identifier : identifiers) {
      hide += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", identifier);
      restore += fmt::format("#pragma pop_macro(\"{}\")\n", identifier);
    }
    const std::vector<std::string> rows = Rows();
    return fmt::format(
        fmt::runtime(WithOwnNames(R"({title}
/* tunefleet_config_of_{name}(architecture, workload) gives the config that a lookup gave when this
 * was written, or NULL. If there is only one architecture, NULL stands for it. */
{places}#ifndef TUNEFLEET_HASH_OF_{name}
#define TUNEFLEET_HASH_OF_{name} {hash}

/* To compile the kernel once for each config: F({columns}). */
#define TUNEFLEET_EACH_CONFIG_OF_{name}($f) \
  $f({each})

{if_host}#include <stddef.h>
{hide}
struct tunefleet_{name}_workload {{
{workload}}};

struct tunefleet_{name}_config {{
  int tunefleet_index;
{config}}};

{support}
{checks}{choices}
static inline const struct tunefleet_{name}_config* tunefleet_config_of_{name}(
    const char* $arch, struct tunefleet_{name}_workload $w) {{
  static const struct tunefleet_{name}_config $configs[] = {{
    {{{table}}}}};
  int $i = -1;
{dispatch}  return $i < 0 ? NULL : &$configs[$i];
}}

{restore}#endif
#endif
)")),
        fmt::arg("title", AsComment(fmt::format("Written by `tunectl export`: the bests of {}{}{}.",
                                                newest_->job_name(), given_.empty() ? "" : " for ",
                                                ToText(given_)))),
        fmt::arg("name", name_), fmt::arg("places", places),
        fmt::arg("hash", AsStringLiteral(newest_->kernel_hash())),
        fmt::arg("columns", fmt::to_string(fmt::join(columns, ", "))),
        fmt::arg("each", fmt::to_string(fmt::join(rows, WithOwnNames(") \\\n  $f(")))),
        fmt::arg("if_host", kIfHostCode), fmt::arg("hide", hide),
        fmt::arg("workload", Declarations(workload_)), fmt::arg("config", Declarations(config_)),
        fmt::arg("support", NearestInC() + (checks_.empty() ? "" : ArithmeticInC())),
        fmt::arg("checks", checks_), fmt::arg("choices", choices),
        fmt::arg("table", fmt::to_string(fmt::join(rows, "},\n    {"))),
        fmt::arg("dispatch", dispatch), fmt::arg("restore", restore));
  }

  const BestSet& set_;
  const Values& given_;
  const TargetTest& is_meant_;
  BestIndex index_;
  v1::GetBestConfigRequest request_;
  std::vector<const v1::Best*> bests_;  // Of the profile.
  const v1::Best* newest_ = nullptr;    // Its job says which names a workload has.
  std::string name_;
  Members workload_;
  Members config_;
  std::vector<Values> configs_;
  std::map<Values, std::size_t> places_;  // In `configs_`.
  std::map<std::string, std::string>
      checkers_;  // The names of those functions, by their statements.
  std::string checks_;
};

}  // namespace

std::string WorkloadsHeader(const BestSet& set, const Values& given, const std::string& profile,
                            const TargetTest& is_meant) {
  return WorkloadsHeaderWriter(set, given, profile, is_meant).Write();
}

}  // namespace tunefleet::client
