#pragma once

// All that differs between the languages of kernels, outside the folders of their backends and
// compilers. Code asks for a trait, and never for a name.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet {

// Its code is called inside the worker, and has no launch.
inline constexpr std::string_view kHostBackend = "host";

struct Language {
  // Decides how a parameter is defined as a constant, and which lines include a file.
  enum class Syntax : std::uint8_t { kC, kCxx, kFortran, kPython };

  [[nodiscard]] bool is_host() const { return backend == kHostBackend; }
  [[nodiscard]] bool is_fortran() const { return syntax == Syntax::kFortran; }
  [[nodiscard]] bool is_python() const { return syntax == Syntax::kPython; }

  std::string_view name{};                     // As in v1::Kernel, and so in the kernel hash.
  std::vector<std::string_view> aliases{};     // Other names for it in a job file.
  std::vector<std::string_view> extensions{};  // The usual one comes first.
  std::vector<std::string_view> keywords{};    // Any of them shows that a source is in it.
  Syntax syntax = Syntax::kC;

  std::string_view backend{};  // The one that runs it.
  std::vector<std::string_view> other_backends{};

  // Its compiler is a toolkit of the language's name. That runs the job's code, looks at the values
  // of the arguments, and decides all of a launch but the grid.
  bool is_jit = false;
  std::vector<std::string_view> compiler_parameters{};  // The compiler takes them, not the source.

  // What a job's `compiler` may name in place of a GPU's default one. Each is a toolkit of its own,
  // which takes only the jobs that name it.
  std::vector<std::string_view> other_compilers{};

  // What `check` compiles for if no device is here. Empty if compiling needs a device.
  std::string_view default_architecture{};

  bool compiles_in_context = false;  // Compiling takes room on the device, as running does.
  bool has_symbols = false;          // An argument may be copied to a named variable.
  bool has_local_arguments = false;  // Local memory is passed as an argument.
  bool has_pointers_in_structs = true;
  bool has_tensor_maps = false;
  bool has_clusters = false;
  bool has_cooperative_launches = false;

  // A vector is aligned to its size, up to so many bytes. 1 where it is a plain struct.
  std::size_t most_vector_alignment = 1;
  bool pads_vectors_of_three = false;  // To four. Otherwise they are plain structs.

  // `#pragma unroll` expands no macro, so Kernel Tuner's loop_unroll_factor_... are constants.
  bool unrolls_by_constants = false;

  // Let Tunefleet's own kernels be written once: KERNEL, GLOBAL, LONG, and EACH(i, n) for this
  // thread's indices. Where there are blocks, also LOCAL, BARRIER, and THREAD(x, 0) and BLOCK(x, 0)
  // for an axis by its name and number. Empty for a language that is unlike C.
  std::string_view portable_macros{};
};

// Where several backends drive one device, that of the earlier language is preferred.
[[nodiscard]] std::span<const Language> Languages();

// For a name that is unknown or empty, as a command's is, a Language without a name or any trait.
[[nodiscard]] const Language& LanguageNamed(std::string_view name);

[[nodiscard]] inline bool IsHostLanguage(std::string_view name) {
  return LanguageNamed(name).is_host();
}

// Both in the order of Languages().
[[nodiscard]] std::vector<std::string> LanguageNames();
[[nodiscard]] std::vector<std::string> BackendNames();

// The first language that `backend` runs, in which Tunefleet's own kernels for it are compiled.
[[nodiscard]] const Language& LanguageOfBackend(std::string_view backend);

// "nvcc" for "nvcc 13.0" or "nvcc", which is among some language's other_compilers; likewise for a
// JIT. Else empty.
[[nodiscard]] std::string_view OtherCompilerOf(std::string_view toolkit);

// Each gives a language's name, or nothing if it cannot tell.
[[nodiscard]] std::string_view LanguageOfWord(std::string_view word);  // A name or an alias.
[[nodiscard]] std::string_view LanguageOfPath(std::string_view path);
[[nodiscard]] std::string_view LanguageOfSource(std::string_view source);

}  // namespace tunefleet
