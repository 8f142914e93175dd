#include "agent/runner/device_listing.h"

#include <algorithm>
#include <future>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "agent/runner/worker_slot.h"
#include "agent/worker/protocol/messages.h"

namespace tunefleet::agent {
namespace {

constexpr char kVisibleCards[] = "CUDA_VISIBLE_DEVICES";

struct Listing {
  Discovery found;
  std::vector<std::string> nvidia_uuids;  // As in worker::Reply.
};

Listing ListInWorker(WorkerOptions options, const DeviceFilter& filter,
                     const std::stop_token& stop) {
  // No job's code runs here, and after a boot NVIDIA's driver makes its device files with a
  // set-user-ID program. But a separate user's jobs could take over such a process.
  if (!options.confinement.user) options.confinement.no_new_privileges = false;
  worker::Request request;
  request.mutable_list()->set_backend(filter.backend);
  request.mutable_list()->set_language(filter.language);
  const Answer answer = WorkerSlot(options).Ask(nullptr, request, {}, stop);
  const std::string& failure = answer.reply.measurement().message();
  if (!answer.ending && !failure.empty()) throw Error(Error::Code::kFailedPrecondition, failure);

  Discovery found;
  if (answer.ending) {
    found.missing.push_back({filter.backend, "while looking for devices, " + failure,
                             "check the installation of its driver"});
  }
  for (const worker::Device& device : answer.reply.devices()) {
    found.devices.push_back(FromMessage(device));
  }
  for (const worker::MissingBackend& missing : answer.reply.missing()) {
    found.missing.push_back({missing.backend(), missing.reason(), missing.remedy()});
  }
  return {found, {answer.reply.nvidia_uuids().begin(), answer.reply.nvidia_uuids().end()}};
}

std::vector<std::string> EntriesOf(const std::string& list) {
  std::vector<std::string> entries;
  std::istringstream stream(list);
  for (std::string entry; std::getline(stream, entry, ',');) entries.push_back(entry);
  return entries;
}

// The undivided cards and MIG instances that workers may use, as entries of the variable. To name a
// divided card is to allow all its instances. `cards` is as from NvidiaUuids.
std::vector<std::string> AllowedEntries(WorkerOptions options,
                                        const std::vector<std::string>& cards,
                                        const std::stop_token& stop) {
  const std::optional<std::string> given = options.environment.contains(kVisibleCards)
                                               ? options.environment.at(kVisibleCards)
                                               : options.confinement.Variable(kVisibleCards);
  std::vector<std::string> allowed;
  for (std::string list : given ? EntriesOf(*given) : cards) {
    if (given && !list.starts_with("MIG-")) {
      options.environment[kVisibleCards] = list;
      const Listing named = ListInWorker(options, {.backend = "cuda"}, stop);
      if (named.found.devices.empty()) break;  // As CUDA does.
      for (const std::string& card : cards) {
        if (card.find(named.found.devices.front().uuid) != std::string::npos) list = card;
      }
    }
    std::ranges::copy(EntriesOf(list), std::back_inserter(allowed));
  }
  return allowed;
}

// CUDA shows a process only some of the MIG instances, and before driver 570 a single one and no
// other card. So each is looked for by itself.
Discovery ListBackend(WorkerOptions options, const DeviceFilter& filter,
                      const std::stop_token& stop) {
  const Listing together = ListInWorker(options, filter, stop);
  if (filter.backend != "cuda" || together.nvidia_uuids.empty()) return together.found;
  std::vector<std::future<Listing>> listings;
  for (const std::string& entry : AllowedEntries(options, together.nvidia_uuids, stop)) {
    options.environment[kVisibleCards] = entry;
    listings.push_back(std::async(std::launch::async, ListInWorker, options, filter, stop));
  }
  Discovery found;
  int cards = 0;
  for (std::future<Listing>& listing : listings) {
    Listing alone = listing.get();
    for (Device& device : alone.found.devices) {
      const auto card = std::ranges::find(found.devices, device.uuid, &Device::uuid);
      device.index = card == found.devices.end() ? cards++ : card->index;
      if (std::ranges::count(found.devices, device) == 0)
        found.devices.push_back(std::move(device));
    }
  }
  return found.devices.empty() ? together.found : found;
}

}  // namespace

Discovery ListDevices(const WorkerOptions& options, const DeviceFilter& filter,
                      const std::stop_token& stop) {
  std::vector<std::future<Discovery>> listings;
  // One after the other, their devices are in the order of preference.
  for (const std::string& backend : BackendNames()) {
    if (!filter.backend.empty() && filter.backend != backend) continue;
    listings.push_back(std::async(std::launch::async, ListBackend, options,
                                  DeviceFilter{backend, filter.language}, stop));
  }
  Discovery all;
  for (std::future<Discovery>& listing : listings) {
    const Discovery found = listing.get();
    all.devices.insert(all.devices.end(), found.devices.begin(), found.devices.end());
    all.missing.insert(all.missing.end(), found.missing.begin(), found.missing.end());
  }
  return all;
}

}  // namespace tunefleet::agent
