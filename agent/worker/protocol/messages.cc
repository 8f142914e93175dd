#include "agent/worker/protocol/messages.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/stats/estimate.h"
#include "core/wire/values.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMessageLimitBytes = 8192;

}  // namespace

worker::Device ToMessage(const Device& device) {
  worker::Device message;
  message.set_backend(device.backend);
  message.set_gpu(device.kind == DeviceKind::kGpu);
  message.set_vendor(device.vendor);
  message.set_index(device.index);
  message.set_name(device.name);
  message.set_architecture(device.architecture);
  message.set_toolkit(device.toolkit);
  message.set_driver(device.driver);
  message.set_uuid(device.uuid);
  message.mutable_languages()->Assign(device.languages.begin(), device.languages.end());
  message.mutable_compilers()->Assign(device.compilers.begin(), device.compilers.end());
  *message.mutable_limits() = ToProto(device.limits);
  return message;
}

Device FromMessage(const worker::Device& message) {
  return {.backend = message.backend(),
          .kind = message.gpu() ? DeviceKind::kGpu : DeviceKind::kCpu,
          .vendor = message.vendor(),
          .index = message.index(),
          .name = message.name(),
          .architecture = message.architecture(),
          .toolkit = message.toolkit(),
          .driver = message.driver(),
          .uuid = message.uuid(),
          .languages = {message.languages().begin(), message.languages().end()},
          .compilers = {message.compilers().begin(), message.compilers().end()},
          .limits = FromProto(message.limits())};
}

v1::Measurement Failed(v1::TrialStatus status, std::string_view message) {
  v1::Measurement measurement;
  measurement.set_status(status);
  measurement.set_message(CleanText(message, kMessageLimitBytes));
  return measurement;
}

v1::Measurement Measured(const Series& series) {
  const std::span<const double> samples = series.samples();
  v1::Measurement measurement;
  if (samples.empty()) {
    measurement = Failed(v1::TRIAL_STATUS_BAD_TIMING,
                         fmt::format("all {} samples were dropped, because the device's clock was "
                                     "throttled; check its cooling and power limit",
                                     series.dropped()));
  } else {
    const Estimate estimate = EstimateMedian(samples);
    measurement.set_status(v1::TRIAL_STATUS_OK);
    measurement.set_time_ms(estimate.median);
    measurement.set_time_low_ms(estimate.low);
    measurement.set_time_high_ms(estimate.high);
    measurement.mutable_samples_ms()->Assign(samples.begin(), samples.end());
    measurement.set_sample_count(measurement.samples_ms_size());
  }
  measurement.set_dropped_samples(static_cast<std::int32_t>(series.dropped()));
  return measurement;
}

}  // namespace tunefleet::agent
