#pragma once

#include <elf.h>

#include <cstddef>
#include <cstring>

namespace tunefleet::doubles {

// Nothing here runs AMD's machine code. So the double of hiprtc puts a twin after each code object,
// at this offset: the same source as NVRTC compiles it, for the interpreter of PTX. It is JSON with
// "ptx" and "symbols" (each of the code object's to the twin's), or else "error", and ends in NUL.
inline std::size_t TwinOffset(const char* code_object) {
  Elf64_Ehdr header;
  std::memcpy(&header, code_object, sizeof header);
  return header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize;
}

}  // namespace tunefleet::doubles
