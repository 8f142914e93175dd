#include "agent/sandbox/software.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace tunefleet::agent {
namespace {

namespace fs = std::filesystem;

// Every folder in these is searched for software, whatever it holds now.
constexpr char kSearchVariables[] = "*PATH *FLAGS *LIBS OCL_ICD_* OPENCL_* SSL_CERT_*";

// These name places of work, and not of software.
constexpr char kWorkVariables[] =
    "SLURM* PMI* XDG_* *CACHE* *TMP* *TEMP_* *SCRATCH* *WORK_* *WORKDIR* TUNEFLEET_HOME "
    "TUNEFLEET_*_DIR";

constexpr char kPartsOfInstallations[] = "bin sbin lib lib32 lib64 libexec include";

// A folder is software if it holds one of these. A mere bin, as in ~/.cargo, lies beside secrets.
constexpr char kSignsOfSoftware[] =
    "lib lib64 libexec include toolchains *.h *.hpp *.cuh *.mod *.so *.so.* *.a *.cmake *.pc";

std::vector<fs::path> EntriesIn(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), {}};
}

bool LooksLikeSoftware(const fs::path& folder) {
  return std::ranges::any_of(EntriesIn(folder), [](const fs::path& entry) {
    return IsListed(kSignsOfSoftware, entry.filename());
  });
}

// As in "/a:/b", "-I/a -Wl,-rpath,/b" and "--sysroot=/a". A name may also hold spaces.
std::set<std::string> AbsolutePathsIn(const std::string& value) {
  std::set<std::string> paths;
  for (const std::string_view separators : {":;", ":;,= \t\n\"'"}) {
    for (std::size_t start = 0, end = 0; start < value.size(); start = end + 1) {
      end = std::min(value.find_first_of(separators, start), value.size());
      std::string word = value.substr(start, end - start);
      if (word.starts_with('-')) word.erase(0, word.find('/'));
      if (word.starts_with('/')) paths.insert(word);
    }
  }
  return paths;
}

class SoftwareFinder {
 public:
  explicit SoftwareFinder(const std::vector<fs::path>& personal) {
    for (const fs::path& path : personal) {
      std::error_code error;
      for (fs::path way = fs::weakly_canonical(path, error); way.has_relative_path();
           way = way.parent_path()) {
        personal_.insert(way);
      }
    }
  }

  [[nodiscard]] std::vector<fs::path> found() const { return {found_.begin(), found_.end()}; }

  void AddNamed(const fs::path& path, bool is_searched) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (error) {
      if (is_searched) found_.insert(path);  // It may be made later.
    } else if (fs::is_directory(real, error) && !is_searched && !LooksLikeSoftware(real)) {
      Add(path / "bin");
    } else if (Add(path)) {
      AddInstallationOf(path.lexically_normal());
      AddInstallationOf(real);
    } else {
      AddPartsOf(path);
    }
  }

 private:
  // False for what is missing or personal.
  bool Add(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (error || personal_.contains(real)) return false;
    if (!found_.insert(path).second || real.native().starts_with("/usr/")) return true;
    // A venv's python and a Spack view's files are links to other installations.
    if (!IsListed(kPartsOfInstallations, real.filename())) return true;
    const fs::path prefix = real.parent_path();
    const bool is_whole = !personal_.contains(prefix) && LooksLikeSoftware(prefix);
    for (const fs::path& entry : EntriesIn(real)) {
      if (fs::is_symlink(entry, error)) AddLinked(entry, is_whole ? prefix : real);
    }
    return true;
  }

  void AddLinked(const fs::path& link, const fs::path& known) {
    std::error_code error;
    const fs::path real = fs::canonical(link, error);
    if (error || real.native().starts_with("/usr/")) return;
    if (real.native().starts_with(known.native() + '/')) return;
    if (AddInstallationOf(real)) {
      // As the link spells it, which may lead through more links.
      Add((link.parent_path() / fs::read_symlink(link, error)).parent_path());
    } else {
      Add(link);
    }
  }

  // True if `path` is in one.
  bool AddInstallationOf(fs::path path) {
    while (path.has_relative_path() && !IsListed(kPartsOfInstallations, path.filename())) {
      path = path.parent_path();
    }
    if (!path.has_relative_path()) return false;
    const fs::path prefix = path.parent_path();
    if (!installations_.contains(prefix)) {
      const bool is_one = installations_[prefix] = LooksLikeSoftware(prefix);
      if (is_one && !Add(prefix)) AddPartsOf(prefix);
    }
    return installations_.at(prefix);
  }

  void AddPartsOf(const fs::path& prefix) {
    for (const fs::path& entry : EntriesIn(prefix)) {
      if (IsListed(kPartsOfInstallations, entry.filename())) Add(entry);
    }
  }

  std::set<fs::path> personal_ = {"/"};  // With the folders above them.
  std::map<fs::path, bool> installations_;
  std::set<fs::path> found_;
};

}  // namespace

std::vector<fs::path> SoftwareIn(const Variables& variables, const std::vector<fs::path>& programs,
                                 const std::vector<fs::path>& personal) {
  SoftwareFinder finder(personal);
  for (const fs::path& program : programs) finder.AddNamed(program, /*is_searched=*/true);
  for (const auto& [name, value] : variables) {
    if (!IsAboutSoftware(name) || IsListed(kWorkVariables, name)) continue;
    for (const std::string& path : AbsolutePathsIn(value)) {
      finder.AddNamed(path, IsListed(kSearchVariables, name));
    }
  }
  return finder.found();
}

}  // namespace tunefleet::agent
