#pragma once

#include <map>
#include <string>

namespace tunefleet::doubles {

struct Cubin {
  // Throws Rejection for what is no cubin, or was compiled without -lineinfo.
  explicit Cubin(const void* image);

  std::string ptx;                       // Line information brings it along.
  std::map<std::string, int> registers;  // By function.
  std::size_t code_digest = 0;           // Of the machine code.
};

}  // namespace tunefleet::doubles
