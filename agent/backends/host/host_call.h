#pragma once

#include <ffi.h>

#include <array>
#include <cstddef>
#include <deque>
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

  // Undoes what the last call did to values that it got by reference.
  void RestoreValues();

  void Invoke() { ffi_call(&interface_, function_, result_.data(), addresses_.data()); }

  // What the last call returned. Refuses a function that returns no float or double.
  [[nodiscard]] Milliseconds ReturnedTime() const;

 private:
  struct Slot {
    std::vector<std::byte> original{};
    std::vector<std::byte> storage{};
    void* value = nullptr;  // A copy of `original`, aligned within `storage`.
  };

  void Add(const Argument& argument, const std::optional<KernelParameter>& parameter, Slot& slot);
  void AddStruct(const KernelParameter& type, void* value);
  void Pass(ffi_type* type, void* address);

  void (*function_)();
  std::string entry_;
  ffi_cif interface_{};
  std::vector<Slot> slots_;
  std::deque<ffi_type> made_types_;
  std::deque<std::vector<ffi_type*>> element_lists_;  // Of those.
  std::vector<ffi_type*> types_;
  std::vector<void*> places_;     // Where libffi finds a value of each of `types_`.
  std::vector<void*> addresses_;  // A copy, which libffi may change.
  alignas(16) std::array<std::byte, 16> result_{};
};

}  // namespace tunefleet::agent
