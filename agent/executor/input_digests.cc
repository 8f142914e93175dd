#include "agent/executor/input_digests.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <utility>

#include "agent/inputs/libraries.h"
#include "core/identity/record_digest.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kInputDigestLength = 24;
constexpr std::size_t kMostDigestsRemembered = 100'000;
constexpr std::size_t kDigestPieceBytes = 1 << 16;
constexpr char kUnknownDigest[] = "unknown";

// A file that is written twice within this time may keep its stamp.
constexpr std::chrono::seconds kCoarsestFileTime(2);

// Configs of one job need these or not as their code happens to, and can share a process.
constexpr auto kCompilersOwnLibraries = std::to_array<std::string_view>(
    {"ld-linux", "libc.so", "libdl.so", "libgcc_s.so", "libgfortran.so", "libgomp.so", "libm.so",
     "libmvec.so", "libomp.so", "libpthread.so", "libquadmath.so", "librt.so", "libstdc++.so"});

Folders FoldersOf(const v1::FileSearch& search) {
  return {search.folders().begin(), search.folders().end()};
}

void AddSoughtFile(const std::string& name, const std::string& digest, v1::FileSearch& search) {
  v1::SoughtFile& file = *search.add_files();
  file.set_name(name);
  file.set_digest(digest);
}

}  // namespace

v1::NodeInputs InputDigests::Describe(const FileSearches& searches, Time start) {
  // A file server's clock may be ahead of ours.
  const auto is_new = [start](const FoundFile& file) {
    return start <= file.stamp.change_time && file.stamp.change_time <= Time::clock::now();
  };
  v1::NodeInputs inputs;
  for (const auto& [folders, names] : searches) {
    v1::FileSearch& search = *inputs.add_searches();
    search.mutable_folders()->Assign(folders.begin(), folders.end());
    FileFinder finder(folders, confinement_.environment);
    for (const std::string& name : names) {
      const std::vector<FoundFile> files = finder.Find(name);
      AddSoughtFile(name, std::ranges::any_of(files, is_new) ? kUnknownDigest : DigestOf(files),
                    search);
    }
  }
  return inputs;
}

bool InputDigests::IsUnchanged(const v1::NodeInputs& inputs) {
  const std::uint64_t memory_bytes = inputs.memory_limit_bytes();
  if (memory_bytes != 0 && memory_bytes != confinement_.memory_bytes) return false;
  return std::ranges::all_of(inputs.searches(), [&](const v1::FileSearch& search) {
    FileFinder finder(FoldersOf(search), confinement_.environment);
    return std::ranges::all_of(search.files(), [&](const v1::SoughtFile& file) {
      return DigestOf(finder.Find(file.name())) == file.digest();
    });
  });
}

// One file that is reached along several ways, or a copy of it, makes no difference.
std::string InputDigests::DigestOf(const std::vector<FoundFile>& files) {
  std::string digests;
  for (const FoundFile& file : files) {
    const std::string digest = DigestOf(file);
    if (digests.find(digest) == std::string::npos) digests += digest;
  }
  return digests;
}

bool InputDigests::IsHiddenFromJobs(const std::filesystem::path& file) const {
  if (!confinement_.isolation.is_on()) return false;
  std::error_code missing;
  const std::filesystem::path real = std::filesystem::canonical(file, missing);
  return AccessTo(rules_, real) == FileAccess::kNone &&
         AccessTo(confinement_.isolation.Rules(), real) == FileAccess::kNone;
}

std::string InputDigests::DigestOf(const FoundFile& file) {
  {
    const MutexLock lock(mutex_);
    if (const auto known = known_.find(file.stamp); known != known_.end()) return known->second;
  }
  if (IsHiddenFromJobs(file.path)) return "";  // As if it were not there.

  const bool is_settled =
      std::chrono::abs(Time::clock::now() - file.stamp.change_time) > kCoarsestFileTime;
  std::ifstream stream(file.path, std::ios::binary);
  Sha256 hash;
  std::string piece(kDigestPieceBytes, '\0');
  // The files of /proc claim to be empty, and some never end.
  for (std::uint64_t done = 0; stream && done < file.stamp.bytes; done += piece.size()) {
    stream.read(piece.data(), std::ssize(piece));
    hash.Update(std::string_view(piece).substr(0, stream.gcount()));
  }
  std::string digest = hash.FinishHex().substr(0, kInputDigestLength);

  const MutexLock lock(mutex_);
  if (known_.size() > kMostDigestsRemembered) known_.clear();
  if (is_settled && stream.is_open() && !stream.bad()) known_[file.stamp] = digest;
  return digest;
}

FileSearches SearchesIn(const v1::NodeInputs& inputs) {
  FileSearches searches;
  for (const v1::FileSearch& search : inputs.searches()) {
    std::set<std::string>& names = searches[FoldersOf(search)];
    for (const v1::SoughtFile& file : search.files()) names.insert(file.name());
  }
  return searches;
}

// Parts that saw different versions of a file both keep theirs, so that no node has the whole.
v1::NodeInputs UniteInputs(const std::vector<const v1::NodeInputs*>& parts) {
  if (parts.size() == 1) return *parts.front();
  std::map<Folders, std::set<std::pair<std::string, std::string>>> all;
  for (const v1::NodeInputs* part : parts) {
    for (const v1::FileSearch& search : part->searches()) {
      auto& files = all[FoldersOf(search)];
      for (const v1::SoughtFile& file : search.files()) files.emplace(file.name(), file.digest());
    }
  }
  v1::NodeInputs united;
  for (const auto& [folders, files] : all) {
    v1::FileSearch& search = *united.add_searches();
    search.mutable_folders()->Assign(folders.begin(), folders.end());
    for (const auto& [name, digest] : files) AddSoughtFile(name, digest, search);
  }
  return united;
}

void AddUnknownInput(v1::NodeInputs& inputs) {
  AddSoughtFile("", kUnknownDigest, *inputs.add_searches());
}

std::string SharedLibrariesKey(const v1::NodeInputs& inputs) {
  std::set<std::string> libraries;
  for (const v1::FileSearch& search : inputs.searches()) {
    if (!IsLoaderSearch(FoldersOf(search))) continue;
    for (const v1::SoughtFile& file : search.files()) {
      const auto is_it = [&](std::string_view start) { return file.name().starts_with(start); };
      if (std::ranges::none_of(kCompilersOwnLibraries, is_it)) {
        libraries.insert(file.name() + ' ' + file.digest());
      }
    }
  }
  RecordDigest key;
  key.AddEach("library", libraries);
  return libraries.empty() ? "" : key.FinishHex();
}

}  // namespace tunefleet::agent
