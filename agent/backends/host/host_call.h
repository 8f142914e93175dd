#pragma once

#include <ffi.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

// A call of a function whose signature is known only at run time.
class HostCall {
 public:
  HostCall(void* function, const KernelInfo& kernel, const std::vector<Argument>& arguments);
  HostCall(const HostCall&) = delete;
  HostCall& operator=(const HostCall&) = delete;

  // Undoes what the last call did to scalars that it got by reference.
  void RestoreScalars();

  void Invoke() { ffi_call(&interface_, function_, result_.data(), addresses_.data()); }

  // What the last call returned. Refuses a function that returns no float or double.
  [[nodiscard]] Milliseconds ReturnedTime() const;

 private:
  struct Slot {
    alignas(16) std::array<std::byte, 16> scalar{};
    std::array<std::byte, 16> original{};
    void* pointer = nullptr;
  };

  void Add(const Argument& argument, const std::optional<KernelParameter>& parameter, Slot& slot);

  void (*function_)();
  std::string entry_;
  ffi_cif interface_{};
  std::vector<Slot> slots_;
  std::vector<ffi_type*> types_;
  std::vector<void*> addresses_;
  alignas(16) std::array<std::byte, 16> result_{};
};

}  // namespace tunefleet::agent
