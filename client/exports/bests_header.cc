#include "client/exports/bests_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/identity/placeholders.h"
#include "core/job/passing.h"
#include "core/language/language.h"
#include "core/lookup/usage_rules.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

using BestsByArchitecture = std::map<std::string, v1::Best>;

BestsByArchitecture ChooseBests(const BestSet& set, const Values& workload,
                                const std::string& profile, const TargetTest& is_meant) {
  BestIndex index;
  index.PutAll(set);
  std::map<std::pair<std::string, std::string>, const v1::Best*> of_each_target;
  for (const v1::Best& best : set.bests) {
    of_each_target.emplace(std::pair(best.target().device(), best.target().toolkit()), &best);
  }
  v1::GetBestConfigRequest request;
  *request.mutable_workload() = ToProto(workload);
  request.set_profile(profile);
  request.add_accept(v1::MATCH_EXACT);
  request.add_accept(v1::MATCH_NEAREST_WORKLOAD);
  // Headers are for code that is compiled ahead of time, as by nvcc.
  const auto merit = [&](const v1::Best& best) {
    return std::tuple(FromProto(best.workload()) == workload,
                      !OtherCompilerOf(best.target().toolkit()).empty(),
                      best.publish_time().seconds());
  };

  BestsByArchitecture chosen;
  std::string refusal = "no best names its device's architecture";
  for (const auto& [target, example] : of_each_target) {
    if (example->target().architecture().empty()) continue;
    request.set_kernel_hash(example->kernel_hash());
    *request.mutable_target() = example->target();
    const Lookup lookup = index.Find(request);
    if (!lookup.response) {
      refusal = lookup.refusal;
      continue;
    }
    const v1::Best& best = lookup.response->best();
    if (const v1::Evidence* against = FindEvidenceInArchitecture(set, best, workload, is_meant)) {
      refusal = fmt::format(
          "{} failed or was revoked on {} with {}, which a header cannot tell from {} with {}; "
          "choose with --device and --toolkit",
          ToText(FromProto(best.config())), against->device(), against->toolkit(),
          best.target().device(), best.target().toolkit());
      continue;
    }
    v1::Best& held = chosen.try_emplace(example->target().architecture(), best).first->second;
    if (merit(best) > merit(held)) held = best;
  }
  if (chosen.empty()) throw Error(Error::Code::kNotFound, refusal);
  return chosen;
}

// The compiler's own sign that it is compiling for this best's architecture. Empty if there is none
// to rely on: OpenCL's compilers have no common one, and the host's says nothing of a GPU.
std::string CompilersSign(const v1::Target& target, bool has_only_cpus) {
  const std::string& architecture = target.architecture();
  if (target.backend() == "cuda" && architecture.starts_with("sm_") &&
      architecture.find_first_not_of("0123456789", 3) == std::string::npos) {
    return fmt::format("defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {}0", architecture.substr(3));
  }
  if (target.backend() == "hip") return fmt::format("defined(__{}__)", AsIdentifier(architecture));
  if (!has_only_cpus) return "";
  return fmt::format("defined(__{}__)",
                     architecture == "ppc64le" ? "powerpc64" : AsIdentifier(architecture));
}

// "cluster_x" to "cluster_z" and "cooperative", for the launches that have them. With several
// steps, each name ends in the step's number, from 0.
Values LaunchAttributes(const v1::Best& best, const Values& workload) {
  const ValueMap asked = ToProto(workload);
  const ValueMap& limits = best.target().limits();
  const lookup::Launches launches =
      lookup::UsageRules(best.usage()).Assess({best.config(), asked, limits, limits}).launches;
  Values attributes;
  for (int step = 0; step < launches.size(); ++step) {
    const std::string ending = launches.size() > 1 ? fmt::format("_{}", step) : "";
    const auto& cluster = launches[step].cluster();
    for (int axis = 0; axis < 3 && !cluster.empty(); ++axis) {
      attributes[fmt::format("cluster_{}{}", "xyz"[axis], ending)] =
          axis < cluster.size() ? cluster[axis] : 1;
    }
    if (launches[step].cooperative()) attributes["cooperative" + ending] = std::int64_t{1};
  }
  return attributes;
}

// The sign that nvcc or hipcc is compiling the host's part of a file, for no architecture of a GPU.
std::string HostPassSign(const v1::Target& target) {
  if (target.backend() == "cuda") return "defined(__CUDACC__) && !defined(__CUDA_ARCH__)";
  return target.backend() == "hip" ? "defined(__HIP__) && !defined(__HIP_DEVICE_COMPILE__)" : "";
}

class HeaderWriter {
 public:
  HeaderWriter(BestsByArchitecture bests, Values workload)
      : bests_(std::move(bests)),
        workload_(std::move(workload)),
        name_(AsIdentifier(first().job_name())) {}

  [[nodiscard]] std::string Write() const {
    return fmt::format(
        "{1}\n{2}\n"
        "/* It defines the config of the architecture that is being compiled for, or of the one\n"
        " * that is named, as in -DTUNEFLEET_ARCH_{3}. For any other it defines no parameter, so\n"
        " * put your defaults after it, under #ifndef. */\n"
        "#ifndef TUNEFLEET_HASH_OF_{0}\n"
        "#define TUNEFLEET_HASH_OF_{0} {4}\n\n"
        "{5}\n{6}\n{7}\n#endif\n",
        name_, AsComment("Written by `tunectl export`: the bests of " + first().job_name()),
        AsComment(workload_.empty() ? "for its only workload." : "for " + ToText(workload_) + "."),
        AsIdentifier(bests_.begin()->first), AsStringLiteral(first().kernel_hash()),
        HostFunctions(), Selection(), Configs());
  }

 private:
  [[nodiscard]] const v1::Best& first() const { return bests_.begin()->second; }

  [[nodiscard]] std::string HostFunctions() const {
    std::map<std::string, Values> by_function;
    for (const auto& [architecture, best] : bests_) {
      for (const auto& [name, value] : FromProto(best.config())) {
        by_function[name_ + '_' + AsIdentifier(name)][architecture] = value;
      }
      for (const auto& [name, value] : LaunchAttributes(best, workload_)) {
        by_function[name + "_of_" + name_][architecture] = value;
      }
    }
    std::string text =
        "/* For host code that learns the architecture at run time. Each gives its second "
        "argument\n"
        " * for an architecture that has no best. */\n";
    text.append(kIfHostCode).append("#include <string.h>\n");
    for (const auto& [name, values] : by_function) text += HostFunction(name, values);
    return text + "#endif\n";
  }

  // Its own names start as all of ours do, since any other may be a parameter's macro.
  [[nodiscard]] static std::string HostFunction(const std::string& name, const Values& values) {
    const auto has = [&]<typename T>(T /*example*/) {
      return std::ranges::any_of(
          values, [](const auto& entry) { return std::holds_alternative<T>(entry.second); });
    };
    const bool is_text = has(std::string());
    const char* number_type = has(0.0) ? "double" : "long long";
    std::string text = fmt::format(
        "static inline {0} tunefleet_{1}(\n"
        "    const char* tunefleet_arch, {0} tunefleet_otherwise) {{\n",
        is_text ? "const char*" : number_type, name);
    for (const auto& [architecture, value] : values) {
      text += fmt::format("  if (strcmp(tunefleet_arch, {}) == 0) return {};\n",
                          AsStringLiteral(architecture),
                          AsLiteral(is_text ? ToCodeText(value) : value));
    }
    return text + "  return tunefleet_otherwise;\n}\n";
  }

  // Sets TUNEFLEET_CHOICE_OF_NAME to the place of the architecture among `bests_`, from 1.
  [[nodiscard]] std::string Selection() const {
    std::vector<std::pair<std::string, int>> cases;
    std::vector<std::pair<std::string, int>> by_compiler;
    const bool has_only_cpus = std::ranges::all_of(bests_, [](const auto& entry) {
      return entry.second.target().kind() == v1::DEVICE_KIND_CPU;
    });
    std::set<std::string> in_host_code;
    for (const auto& [architecture, best] : bests_) {
      const int place = static_cast<int>(cases.size()) + 1;
      cases.emplace_back(fmt::format("defined(TUNEFLEET_ARCH_{})", AsIdentifier(architecture)),
                         place);
      const std::string sign = CompilersSign(best.target(), has_only_cpus);
      if (!sign.empty()) by_compiler.emplace_back(sign, place);
      if (const std::string pass = HostPassSign(best.target()); !pass.empty()) {
        in_host_code.insert(pass);
      }
    }
    cases.insert(cases.end(), by_compiler.begin(), by_compiler.end());
    std::string text;
    for (const auto& [condition, place] : cases) {
      text += fmt::format("#{} {}\n#define TUNEFLEET_CHOICE_OF_{} {}\n",
                          text.empty() ? "if" : "elif", condition, name_, place);
    }
    for (const std::string& pass : in_host_code) {
      text += fmt::format(
          "#elif {} && !defined(TUNEFLEET_MULTI_ARCH)\n"
          "#error \"Host code would see other values than the kernel. Name the architecture, as in "
          "-DTUNEFLEET_ARCH_{}; or launch with the values of the tunefleet_{}_ functions, and "
          "define TUNEFLEET_MULTI_ARCH.\"\n",
          pass, AsIdentifier(bests_.begin()->first), name_);
    }
    return text + fmt::format("#else\n#define TUNEFLEET_CHOICE_OF_{} 0\n#endif\n", name_);
  }

  [[nodiscard]] std::string Configs() const {
    std::string text;
    int place = 0;
    for (const auto& [architecture, best] : bests_) {
      const Values measured_on = FromProto(best.workload());
      text += fmt::format(
          "#{} TUNEFLEET_CHOICE_OF_{} == {}\n{}\n#define TUNEFLEET_ARCH_OF_{} {}\n{}",
          place == 0 ? "if" : "elif", name_, place + 1,
          AsComment(fmt::format("{}, {}: {:.4g} ms{}", best.target().device(),
                                best.target().toolkit(), best.time_ms(),
                                measured_on == workload_ ? "" : " for " + ToText(measured_on))),
          name_, AsStringLiteral(architecture), Definitions(best));
      ++place;
    }
    return text + "#endif\n";
  }

  // Each value under a name of ours, and then as its job passed it.
  [[nodiscard]] std::string Definitions(const v1::Best& best) const {
    const Bindings bindings(std::make_shared<const std::vector<NamedExpression>>(),
                            FromProto(best.config()), workload_, {});
    std::vector<PassedName> names;
    std::string text;
    for (const auto* axes : {&best.usage().specialize(), &best.usage().parameters()}) {
      for (const v1::Parameter& axis : *axes) {
        const std::string& name = axis.name();
        if (AsIdentifier(name) != name) throw BadInput("a best has a bad name: " + name);
        names.push_back({.name = name, .passing = axis.passing()});
        const std::string line = DefinitionLines({{.name = name}}, "c", bindings);
        text += fmt::format("#define TUNEFLEET_{}_{}", name_, line.substr(line.find(' ') + 1));
      }
    }
    for (const auto& [name, value] : LaunchAttributes(best, workload_)) {
      std::string upper = name;
      std::ranges::transform(name, upper.begin(), [](unsigned char c) { return std::toupper(c); });
      text += fmt::format("#define TUNEFLEET_{}_OF_{} {}\n", upper, name_, ToCodeText(value));
    }
    return text + DefinitionLines(names, best.usage().language(), bindings);
  }

  BestsByArchitecture bests_;
  Values workload_;
  std::string name_;
};

}  // namespace

std::string BestsHeader(const BestSet& set, const Values& workload, const std::string& profile,
                        const TargetTest& is_meant) {
  return HeaderWriter(ChooseBests(set, workload, profile, is_meant), workload).Write();
}

}  // namespace tunefleet::client
