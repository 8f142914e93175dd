#include "agent/runner/worker_exit.h"

#include <fmt/core.h>

#include <csignal>
#include <string_view>

#include "agent/worker/protocol/messages.h"

namespace tunefleet::agent {
namespace {

std::string_view Culprit(const WorkerExit& ending) {
  if (ending.stage == Stage::kCompiling) return "the compiler";
  if (ending.stage == Stage::kLoading) return "loading the kernel";
  if (ending.stage == Stage::kRunning) return "the kernel";
  return "the worker";
}

std::string_view MeaningOf(int signal) {
  switch (signal) {
    case SIGSEGV:
    case SIGBUS:
      return ": an invalid memory access, or a stack overflow";
    case SIGFPE:
      return ": an arithmetic fault, such as an integer division by zero";
    case SIGILL:
    case SIGTRAP:
      return ": a trap, or an instruction that this CPU lacks";
    case SIGKILL:
      return ": the system may have run out of memory";
    default:
      return "";
  }
}

std::string WhatHappened(const WorkerExit& ending) {
  const std::string_view culprit = Culprit(ending);
  if (ending.cause == WorkerExit::Cause::kGarbled || ending.stage == Stage::kChannelLost) {
    return "the kernel closed or wrote to a file descriptor that it did not open";
  }
  if (ending.cause == WorkerExit::Cause::kTimeout) {
    std::string_view setting;
    if (ending.stage == Stage::kCompiling) setting = " (see measure.compile_timeout)";
    if (ending.stage == Stage::kRunning) setting = " (see measure.timeout)";
    return fmt::format("{} did not finish within {:.3g} s, and was killed{}", culprit,
                       std::chrono::duration<double>(ending.waited).count(), setting);
  }
  if (ending.cause == WorkerExit::Cause::kMemory) {
    return fmt::format("{} used more than {} MiB of memory, and was killed", culprit,
                       ending.memory_limit_bytes >> 20);
  }
  if (ending.status.signal == 0) {
    return fmt::format("{} ended the process with {}", culprit, ending.status.Describe());
  }
  return fmt::format("{} {} {}{}", culprit, ending.FromOutside() ? "was killed by" : "crashed with",
                     ending.status.Describe(), MeaningOf(ending.status.signal));
}

v1::TrialStatus StatusAfter(const WorkerExit& ending) {
  const bool is_nodes =
      ending.stage == Stage::kCompiling ? ending.FromOutside() : !ending.ran_users_code;
  if (ending.cache_was_damaged || is_nodes) {
    return v1::TRIAL_STATUS_MACHINE_ERROR;
  }
  if (ending.cause == WorkerExit::Cause::kTimeout) return v1::TRIAL_STATUS_TIMEOUT;
  return ending.stage == Stage::kCompiling ? v1::TRIAL_STATUS_COMPILE_ERROR
                                           : v1::TRIAL_STATUS_CRASHED;
}

}  // namespace

v1::Measurement WorkerExit::Verdict() const {
  std::string message = WhatHappened(*this);
  if (cause == Cause::kByItself && stage == Stage::kOwnWork && ran_users_code && !FromOutside()) {
    message += "; that was between runs, so the kernel probably damaged memory that is not its own";
  }
  if (cause == Cause::kByItself && !last_lines.empty()) {
    message += "; its last output was:\n" + last_lines;
  }
  v1::Measurement verdict = Failed(StatusAfter(*this), message);
  verdict.set_blameless(FromOutside());
  if (cause == Cause::kMemory) verdict.set_node_fault(v1::NODE_FAULT_LACK);
  return verdict;
}

bool WorkerExit::FromOutside() const {
  if (cache_was_damaged) return true;
  return cause == Cause::kByItself && (status.signal == SIGKILL || status.signal == SIGTERM ||
                                       status.signal == SIGINT || status.signal == SIGHUP);
}

bool WorkerExit::MayBeInherited() const {
  // A second wait costs too much, and a time-out is never held against a config in a later job.
  const bool own_timeout = cause == Cause::kTimeout && stage != Stage::kUnloading;
  return answered_before && !own_timeout;
}

}  // namespace tunefleet::agent
