#include "agent/worker/launch_facts.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

Argument ParameterFrom(const nlohmann::json& fact, const Step& step, std::uint64_t blocks,
                       const std::function<Buffer*(std::size_t)>& allocate) {
  if (fact.contains("value")) {
    return {.kind = Argument::Kind::kNumbers, .value = fact.at("value")};
  }
  if (fact.contains("scratch_bytes")) {
    const std::size_t bytes = blocks * fact.at("scratch_bytes").get<std::size_t>();
    return {.kind = Argument::Kind::kBuffer, .buffer = allocate(bytes), .bytes = bytes};
  }
  Argument argument = step.arguments.at(fact.at("argument"));
  argument.kind = fact.contains("box") ? Argument::Kind::kTensorMap : Argument::Kind::kBuffer;
  if (argument.kind == Argument::Kind::kBuffer) return argument;
  fact.at("shape").get_to(argument.shape);
  fact.at("box").get_to(argument.box);
  fact.at("stride_bytes").get_to(argument.stride_bytes);
  argument.swizzle_bytes = fact.at("swizzle_bytes");
  return argument;
}

}  // namespace

Step WithLaunchFacts(const Step& step, std::string_view facts,
                     const std::function<Buffer*(std::size_t bytes)>& allocate) try {
  const nlohmann::json json = nlohmann::json::parse(facts);
  Step whole{.entry = step.entry,
             .geometry = {.block = {json.at("threads"), 1, 1}},
             .shared_bytes = json.at("shared_bytes"),
             .cooperative = json.at("cooperative")};
  const Dim3 cluster = json.at("cluster");
  if (cluster != Dim3{1, 1, 1}) whole.cluster = cluster;
  whole.spreads_clusters = true;
  std::uint64_t blocks = 1;
  for (std::size_t axis = 0; axis < cluster.size(); ++axis) {
    blocks *= whole.geometry.grid[axis] = step.geometry.grid[axis] * cluster[axis];
  }
  for (const nlohmann::json& fact : json.at("parameters")) {
    whole.arguments.push_back(ParameterFrom(fact, step, blocks, allocate));
  }
  return whole;
} catch (const nlohmann::json::exception& error) {
  throw Refusal(fmt::format("the compiler's launch facts are spoilt: {}", error.what()));
} catch (const std::out_of_range&) {
  throw Refusal("the compiler's launch facts name an argument that the job lacks");
}

}  // namespace tunefleet::agent
