#include "client/lib/bests_file.h"

#include <fmt/core.h>

#include <cstdint>
#include <tuple>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/lookup/bests_json.h"
#include "platform/system/file.h"

namespace tunefleet::library {
namespace {

void PutBestsOf(const std::filesystem::path& file, BestIndex& index) {
  const std::string text = ReadFile(file);
  try {
    index.PutAll(BestsFromJson(text));
  } catch (const Error& error) {
    throw BadInput(fmt::format("{}: {}", file.string(), error.what()));
  }
}

std::shared_ptr<const BestIndex> LoadBestsFolder(const std::filesystem::path& folder,
                                                 const std::string& kernel) {
  auto index = std::make_shared<BestIndex>();
  if (const std::optional<std::string> name = BestsFileName(kernel)) {
    if (std::filesystem::exists(folder / *name)) PutBestsOf(folder / *name, *index);
    return index;
  }
  // A job's name may stand for any of the kernels.
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (KernelOfBestsFile(file.path().filename().string())) PutBestsOf(file.path(), *index);
  }
  return index;
}

}  // namespace

std::shared_ptr<const BestIndex> LoadBests(const std::filesystem::path& path,
                                           const std::string& kernel) {
  if (std::filesystem::is_directory(path)) return LoadBestsFolder(path, kernel);
  // Opening a pipe could wait for ever.
  if (!std::filesystem::is_regular_file(path)) {
    throw BadInput(fmt::format("{} is not a file or a folder", path.string()));
  }
  struct LastFile {
    Mutex mutex;
    std::tuple<std::filesystem::path, std::filesystem::file_time_type, std::uintmax_t> version
        GUARDED_BY(mutex);
    std::shared_ptr<const BestIndex> index GUARDED_BY(mutex);
  };
  static auto& last = *new LastFile;  // Never destroyed: see DevicesOf.
  const MutexLock lock(last.mutex);
  const std::tuple version(std::filesystem::absolute(path), std::filesystem::last_write_time(path),
                           std::filesystem::file_size(path));
  if (version != last.version) {
    auto index = std::make_shared<BestIndex>();
    PutBestsOf(path, *index);
    last.index = std::move(index);
    last.version = version;
  }
  return last.index;
}

}  // namespace tunefleet::library
