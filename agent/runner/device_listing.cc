#include "agent/runner/device_listing.h"

#include <future>
#include <vector>

#include "agent/runner/worker_slot.h"
#include "agent/worker/protocol/messages.h"

namespace tunefleet::agent {
namespace {

Discovery ListBackend(WorkerOptions options, const DeviceFilter& filter,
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
  return found;
}

}  // namespace

Discovery ListDevices(const WorkerOptions& options, const DeviceFilter& filter,
                      const std::stop_token& stop) {
  std::vector<std::future<Discovery>> listings;
  // One after the other, their devices are in the order of preference.
  for (const char* backend : {"cuda", "opencl", "host"}) {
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
