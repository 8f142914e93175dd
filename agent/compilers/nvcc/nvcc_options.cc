#include "agent/compilers/nvcc/nvcc_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <string_view>
#include <utility>

#include "agent/compilers/sm_variant.h"
#include "agent/inputs/file_search.h"
#include "core/base/error.h"

namespace tunefleet::agent {
namespace {

// Each list has names without their dashes, between spaces.
constexpr std::string_view kDeviceFlags =
    " use_fast_math expt-relaxed-constexpr extended-lambda expt-extended-lambda restrict"
    " extra-device-vectorization lineinfo generate-line-info G device-debug noeh no-exceptions"
    " allow-unsupported-compiler res-usage resource-usage w disable-warnings Wreorder"
    " Wno-deprecated-declarations Wno-deprecated-gpu-targets Wdefault-stream-launch"
    " Wmissing-launch-bounds Wext-lambda-captures-this ";
constexpr std::string_view kDeviceSettings =
    " std maxrregcount ftz prec-div prec-sqrt fmad dopt Ofc Ofast-compile jtd jump-table-density"
    " device-stack-protector default-stream ftemplate-depth ftemplate-backtrace-limit Werror"
    " diag-error diag-suppress diag-warn ";
constexpr std::string_view kAssemblerOptions =
    " O0 O1 O2 O3 O opt-level v verbose dlcm def-load-cache dscm def-store-cache flcm"
    " force-load-cache fscm force-store-cache maxrregcount maxntid minnctapersm fmad"
    " allow-expensive-optimizations register-usage-level regUsageLevel w disable-warnings Werror"
    " warning-as-error warn-spills warn-on-spills warn-lmem-usage warn-on-local-memory-usage"
    " warn-double-usage warn-on-double-precision-use disable-optimizer-consts"
    " disable-optimizer-constants override-directive-values ";

// For host code, linking, separate compilation and the pace of the build.
constexpr std::string_view kIdleFlags =
    " O0 O1 O2 O3 g debug c compile dc device-c shared m64 forward-unknown-to-host-compiler ";
constexpr std::string_view kIdleSettings =
    " O optimize l library L library-path Xlinker linker-options Xcudafe Xfatbin cudart rdc"
    " relocatable-device-code x t threads static-global-template-stub ";

bool IsListed(std::string_view name, std::string_view list) {
  return !name.empty() && Mentions(list, fmt::format(" {} ", name));
}

bool HasOnly(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.find(static_cast<char>(c)) != std::string::npos;
  });
}

// "std" for "--std=c++20". Empty for what is no option.
std::string_view NameOfOption(std::string_view option) {
  if (!option.starts_with('-')) return {};
  option.remove_prefix(option.starts_with("--") ? 2 : 1);
  return option.substr(0, option.find_first_of("= "));
}

class NvccOptionReader {
 public:
  NvccOptionReader(std::vector<std::string> options, NvccOptions& into)
      : options_(std::move(options)), into_(into) {}

  void ReadAll() {
    while (next_ < options_.size()) {
      option_ = options_[next_++];
      if (!ReadByName(std::string(NameOfOption(option_))) && !ReadJoined()) Refuse(option_);
    }
  }

 private:
  [[noreturn]] static void Refuse(const std::string& option) {
    throw BadInput(fmt::format(
        "\"{}\" is not among the options that a job may give nvcc: those for macros, headers, "
        "warnings and device code. To use it, tune a whole program",
        option));
  }

  // What follows the name, in the same word or the next.
  std::string Operand() {
    const std::size_t end = option_.find_first_of("= ");
    if (end != std::string::npos) return std::string(Trimmed(option_.substr(end + 1)));
    if (next_ == options_.size()) throw BadInput("nvcc's option " + option_ + " lacks its value");
    return options_[next_++];
  }

  bool ReadByName(const std::string& name) {
    const std::string bare = option_.substr(0, option_.find_first_of("= "));
    if (IsListed(name, kDeviceFlags) && bare == option_) {
      into_.words.push_back(bare);
    } else if (IsListed(name, kDeviceSettings)) {
      into_.words.push_back(bare + "=" + Operand());
      if (!HasOnly(into_.words.back(), "-_+,=")) Refuse(into_.words.back());
    } else if (IsArchitectureOption(name)) {
      into_.architecture = WithVariantIn(Operand(), into_.architecture);
    } else if (IsListed(name, " Xptxas ptxas-options ")) {
      for (const std::string& word : SplitAtAny(Operand(), ", ")) AddForAssembler(word);
    } else if (IsListed(name, " Xcompiler compiler-options ")) {
      for (const std::string& word : SplitAtAny(Operand(), ", ")) TakeIfForPreprocessor(word);
    } else if (IsListed(name, " D define-macro U undefine-macro ")) {
      AddMacro(IsListed(name, " D define-macro ") ? "-D" : "-U", Operand());
    } else if (IsListed(name, " I include-path ")) {
      into_.folders.push_back(Operand());
    } else if (IsListed(name, " isystem system-include ")) {
      into_.system_folders.push_back(Operand());
    } else if (IsListed(name, " include pre-include ")) {
      into_.first_includes.push_back(Operand());
    } else if (IsListed(name, kIdleSettings)) {
      (void)Operand();
    } else {
      return IsListed(name, kIdleFlags);
    }
    return true;
  }

  bool ReadJoined() {
    return TakeIfForPreprocessor(option_) || option_.starts_with("-l") || option_.starts_with("-L");
  }

  bool TakeIfForPreprocessor(const std::string& word) {
    if (word.starts_with("-D") || word.starts_with("-U")) {
      AddMacro(word.substr(0, 2), word.substr(2));
    } else if (word.starts_with("-I")) {
      into_.folders.push_back(word.substr(2));
    } else if (constexpr std::string_view kSystem = "-isystem"; word.starts_with(kSystem)) {
      into_.system_folders.push_back(word.substr(kSystem.size()));
    } else {
      return false;
    }
    return true;
  }

  // GCC would read more options from the file that "-D@file" names.
  void AddMacro(const std::string& flag, const std::string& text) {
    if (text.empty() || !HasOnly(text.substr(0, 1), "_")) {
      throw BadInput(fmt::format("the option \"{}{}\" names no macro", flag, text));
    }
    into_.macros.push_back(flag + text);
  }

  void AddForAssembler(const std::string& word) {
    const bool is_value = HasOnly(word, "");
    if (!is_value && !(IsListed(NameOfOption(word), kAssemblerOptions) && HasOnly(word, "-="))) {
      Refuse("-Xptxas " + word);
    }
    into_.words.push_back("-Xptxas=" + word);
  }

  const std::vector<std::string> options_;
  NvccOptions& into_;
  std::size_t next_ = 0;
  std::string option_;
};

}  // namespace

NvccOptions::NvccOptions(const std::vector<std::string>& options, std::string cards_architecture)
    : architecture(std::move(cards_architecture)) {
  NvccOptionReader(options, *this).ReadAll();
}

}  // namespace tunefleet::agent
