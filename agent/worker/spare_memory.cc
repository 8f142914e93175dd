#include "agent/worker/spare_memory.h"

#include <utility>

namespace tunefleet::agent {

SpareBuffer SpareMemory::Allocate(std::size_t bytes) {
  std::erase_if(places_, [](const auto& place) { return place.expired(); });
  SpareBuffer spare;
  try {
    spare.place_ = std::make_shared<std::unique_ptr<Buffer>>(context_.Allocate(bytes));
    places_.push_back(spare.place_);
  } catch (const DeviceError& error) {
    if (error.kind() == DeviceError::Kind::kPoisoned) throw;
  }
  return spare;
}

bool SpareMemory::GiveUp() {
  bool freed = false;
  for (const auto& known : std::exchange(places_, {})) {
    if (const auto place = known.lock()) {
      place->reset();
      freed = true;
    }
  }
  return freed;
}

}  // namespace tunefleet::agent
