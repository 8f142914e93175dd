#include "agent/pocl/cache.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <fstream>

#include "agent/inputs/elf_file.h"

namespace tunefleet::agent {
namespace {

template <typename Record>
bool ReadRecordAt(std::ifstream& file, std::uint64_t offset, Record& record) {
  file.seekg(static_cast<std::streamoff>(offset));
  return file.read(reinterpret_cast<char*>(&record), sizeof(record)).good();
}

// Its table of sections comes last.
bool IsWholeLibrary(const ElfFile& file) {
  const Elf64_Half sections = file.header().e_shnum;
  return sections > 0 && file.Section(sections - 1).sh_type != SHT_NULL;
}

// After its magic number come blocks, each with its kind and its length in words. The table of
// strings is the last that counts.
bool IsWholeBitcode(std::ifstream file) {
  constexpr std::uint32_t kStringTable = 23;
  std::array<std::uint32_t, 2> head{};
  for (std::uint64_t at = 4; ReadRecordAt(file, at, head) && head[0] % 4 == 1;) {
    at += sizeof(head) + std::uint64_t{4} * head[1];
    std::uint32_t last_word = 0;
    if (head[0] / 4 % 256 == kStringTable) return ReadRecordAt(file, at - 4, last_word);
  }
  return false;
}

// Files that are being written have temporary names, or lie at the top.
bool IsDamagedPoclFile(const std::filesystem::path& path) {
  if (path.filename() == "program.bc") return !IsWholeBitcode(std::ifstream(path));
  return path.extension() == ".so" && !IsWholeLibrary(ElfFile::Open(path));
}

}  // namespace

std::vector<std::filesystem::path> PoclCacheEntries(const std::filesystem::path& cache) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::hours(6);
  std::vector<std::filesystem::path> programs;  // Each is XX/DIGEST.
  std::error_code ignored;
  for (const auto& top : std::filesystem::directory_iterator(cache, ignored)) {
    programs.insert(programs.end(), std::filesystem::directory_iterator(top, ignored), {});
    if (top.path().filename().string().starts_with("tempfile_") &&
        top.last_write_time(ignored) < long_ago) {
      std::filesystem::remove(top, ignored);
    }
  }
  return programs;
}

bool RepairPoclCache(const std::filesystem::path& cache, std::filesystem::file_time_type since) {
  if (cache.empty()) return false;
  const std::filesystem::path mark = cache / "repaired";
  std::error_code ignored;
  for (std::filesystem::recursive_directory_iterator file(cache, ignored), end; file != end;
       file.increment(ignored)) {
    if (file.depth() == 0 || !file->is_regular_file(ignored)) continue;
    if (!IsDamagedPoclFile(file->path())) continue;
    // Made anew as a folder, so that it follows no link that a kernel has planted.
    std::filesystem::remove(mark, ignored);
    std::filesystem::create_directory(mark, ignored);
    std::filesystem::remove(file->path(), ignored);
  }
  // Files' times come from a coarser clock.
  return std::filesystem::last_write_time(mark, ignored) >= since - std::chrono::milliseconds(20);
}

}  // namespace tunefleet::agent
