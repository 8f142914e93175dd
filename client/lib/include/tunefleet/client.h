// Gets the best config of a kernel when a program starts.
//
//   const tunefleet::Answer best = tunefleet::GetBestConfig(
//       {.kernel = GEMM_HASH, .workload = {{"n", n}}, .default_config = {{"tile", 1}}});
//   Compile(best.Apply(source));
//   Launch(n / best.config.at("tile").as_int());
//
// Whatever happens to the server, the network or the cache, the program gets a config that suits
// its workload and device, or its own default, within the deadline.
//
// This header needs C++17. It is inline code over tunefleet/c.h, so no C++ type crosses into the
// library: any compiler and standard library will do, and the structs can grow at their ends.
#ifndef TUNEFLEET_CLIENT_H_
#define TUNEFLEET_CLIENT_H_

#include <tunefleet/c.h>
#include <tunefleet/values.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <vector>

namespace tunefleet {
inline namespace api1 {

// How far a config is from what was asked for, nearest first. Later releases may add kinds.
enum class Match {
  kNone = TUNEFLEET_MATCH_NONE,  // It is the default config.
  kExact = TUNEFLEET_MATCH_EXACT,
  kNearestWorkload = TUNEFLEET_MATCH_NEAREST_WORKLOAD,
  kOtherToolkit = TUNEFLEET_MATCH_OTHER_TOOLKIT,
  kSimilarDevice = TUNEFLEET_MATCH_SIMILAR_DEVICE,  // Another of the same architecture.
};

// Where a config came from. Later releases may add sources.
enum class Source {
  kDefault = TUNEFLEET_SOURCE_DEFAULT,
  kServer = TUNEFLEET_SOURCE_SERVER,
  kCache = TUNEFLEET_SOURCE_CACHE,  // No server answered; this is what it knew when it last did.
  kFile = TUNEFLEET_SOURCE_FILE,    // Query::bests_path.
};

// "nearest_workload", "server".
inline const char* ToText(Match match) { return tunefleet_match_name(static_cast<int>(match)); }
inline const char* ToText(Source source) { return tunefleet_source_name(static_cast<int>(source)); }

struct Query {
  // The kernel hash, which CMake's tunefleet_embed_kernel_hash gives as a macro. A job's name works
  // too, but may then stand for another version of the kernel than the program's.
  std::string kernel{};

  // The values that describe the problem, under the job's names.
  Values workload{};

  // The job's `specialize` values: part of the workload, and defined for the compiler.
  Values specialize{};

  // What the answer holds if no best suits. A best is used only if it has a value for each of these
  // names, a string where this has one and a number where it has not, so reading them cannot fail.
  Values default_config{};

  // "cuda", "hip", "opencl" or "host". Default: the one that the kernel was tuned with, else the
  // first of those that has a device here.
  std::string backend{};

  // Which of the backend's devices, as in cudaSetDevice. Default: the calling thread's current
  // CUDA or HIP device, else the preferred one.
  int device_index = -1;

  // The program's cl_device_id, in place of `backend` and `device_index`.
  void* opencl_device = nullptr;

  // To ask for another target than this machine's, under the names that `tunectl agents` shows.
  // With both `device` and `toolkit` the machine is not looked at, and fallbacks are checked
  // against `architecture` and `limits` ({{"max_threads", 1024}}), else those on record.
  std::string device{};
  std::string toolkit{};
  std::string architecture{};
  Values limits{};

  // Default: "time_ms", or else the kernel's only profile.
  std::string profile{};

  // The kinds of match to accept. Default: all.
  std::vector<Match> accept{};

  // "HOST:PORT[,HOST:PORT...]" or "unix:PATH". Default: TUNEFLEET_SERVER; else none if there is a
  // `bests_path`; else the local server, or its copy of the bests if it is not running.
  std::string server{};

  // For the whole call. If the device's driver takes over two fifths of it to start, the excess is
  // added, up to 10 s. With 0, no server is asked. A server that misses it is left alone for 3 s,
  // so that many kernels do not each wait for it.
  std::chrono::milliseconds deadline{250};

  // Where the server's answers are kept. Any number of processes may share it. Default:
  // TUNEFLEET_LOOKUP_CACHE, else "answers" in TUNEFLEET_HOME.
  std::string cache_dir{};

  // A file from `tunectl export`, or a server's --bests-dir. It is looked up by the server's rules
  // when no server answers and the cache has nothing. Default: TUNEFLEET_BESTS.
  std::string bests_path{};

  // The toolkit to ask for if the kernel was tuned with `compiler: nvcc`. Default: the nvcc that
  // compiles this file, else the one on this machine.
  std::string built_with{TUNEFLEET_BUILT_WITH};
};

// How to launch a kernel for the query's workload.
struct Launch {
  std::string entry{};  // A template has its arguments filled in: "scale<float, 128>".
  unsigned dimensions = 0;
  std::array<std::size_t, 3> block{1, 1, 1};    // In threads: OpenCL's local size.
  std::array<std::size_t, 3> grid{1, 1, 1};     // In blocks.
  std::array<std::size_t, 3> threads{1, 1, 1};  // Their product: OpenCL's global size.
  std::size_t shared_bytes = 0;
  bool has_cluster = false;
  std::array<std::size_t, 3> cluster{1, 1, 1};  // In blocks.
  bool cooperative = false;
};

class Answer;

// Never fails: a query that is wrong gives the default config too, with a note. It throws only
// std::bad_alloc. Thread-safe. It starts no thread, no server, and no driver in the program, which
// may fork at any moment. Repeats of a query with an exact match are answered from memory while the
// server reports no change; only for that does a connection stay open.
[[nodiscard]] inline Answer GetBestConfig(const Query& query);

class Answer {
 public:
  Values config;
  Source source = Source::kDefault;
  Match match = Match::kNone;

  // Why the config is not from the server, for the program's log. Empty if it is.
  std::string note;

  // What the config was measured on, and its time there. Empty for the default config.
  std::string device;
  std::string toolkit;
  Values workload;
  double time_ms = 0;

  // One for each of the job's steps. None for the default config, for host code, or if the query's
  // workload lacks a value that they need.
  std::vector<Launch> launches;

  // The config and the `specialize` values as lines of source, each passed as its job passed it.
  // For the default config, all are macros.
  std::string definitions;

  // The same as {"-Dtile=4", ...}, for a compiler that reads the source from a file.
  std::vector<std::string> flags;

  // The job's compiler options, with the values filled in. None for the default config.
  std::vector<std::string> options;

  // `source` as the tuner compiled it: below `definitions`, with its own line numbers.
  [[nodiscard]] std::string Apply(const std::string& source_text) const {
    return detail::TextOf(tunefleet_answer_apply, handle_.get(), source_text.c_str());
  }

 private:
  friend Answer GetBestConfig(const Query& query);

  std::shared_ptr<const tunefleet_answer> handle_;
};

// The rest of this file carries these across the C interface.

namespace detail {

inline Owner<tunefleet_query> Copy(const Query& query) {
  Owner<tunefleet_query> copy(tunefleet_query_new(query.kernel.c_str()), tunefleet_query_free);
  tunefleet_query* to = copy.get();
  Fill(tunefleet_query_workload(to), query.workload);
  Fill(tunefleet_query_specialize(to), query.specialize);
  Fill(tunefleet_query_default_config(to), query.default_config);
  Fill(tunefleet_query_limits(to), query.limits);
  tunefleet_query_set_backend(to, query.backend.c_str());
  tunefleet_query_set_device_index(to, query.device_index);
  tunefleet_query_set_opencl_device(to, query.opencl_device);
  tunefleet_query_set_device(to, query.device.c_str());
  tunefleet_query_set_toolkit(to, query.toolkit.c_str());
  tunefleet_query_set_built_with(to, query.built_with.c_str());
  tunefleet_query_set_architecture(to, query.architecture.c_str());
  tunefleet_query_set_profile(to, query.profile.c_str());
  int accept = 0;
  for (const Match match : query.accept) accept |= static_cast<int>(match);
  tunefleet_query_set_accept(to, accept);
  tunefleet_query_set_server(to, query.server.c_str());
  tunefleet_query_set_deadline_ms(to, query.deadline.count());
  tunefleet_query_set_cache_dir(to, query.cache_dir.c_str());
  tunefleet_query_set_bests_path(to, query.bests_path.c_str());
  return copy;
}

inline Launch ReadLaunch(const tunefleet_answer* from, int index) {
  Launch launch;
  launch.entry = tunefleet_answer_launch_entry(from, index);
  launch.dimensions = static_cast<unsigned>(tunefleet_answer_launch_dimensions(from, index));
  for (std::size_t i = 0; i < launch.block.size(); ++i) {
    const int axis = static_cast<int>(i);
    launch.block[i] = static_cast<std::size_t>(tunefleet_answer_launch_block(from, index, axis));
    launch.grid[i] = static_cast<std::size_t>(tunefleet_answer_launch_grid(from, index, axis));
    launch.threads[i] = launch.block[i] * launch.grid[i];
    launch.cluster[i] =
        static_cast<std::size_t>(tunefleet_answer_launch_cluster(from, index, axis));
  }
  launch.shared_bytes = static_cast<std::size_t>(tunefleet_answer_launch_shared_bytes(from, index));
  launch.has_cluster = tunefleet_answer_launch_has_cluster(from, index) != 0;
  launch.cooperative = tunefleet_answer_launch_cooperative(from, index) != 0;
  return launch;
}

}  // namespace detail

inline Answer GetBestConfig(const Query& query) {
  tunefleet_answer* from = tunefleet_get_best_config(detail::Copy(query).get());
  if (from == nullptr) throw std::bad_alloc();
  Answer answer;
  answer.handle_.reset(from, tunefleet_answer_free);
  answer.config = detail::Read(tunefleet_answer_config(from));
  answer.source = static_cast<Source>(tunefleet_answer_source(from));
  answer.match = static_cast<Match>(tunefleet_answer_match(from));
  answer.note = tunefleet_answer_note(from);
  answer.device = tunefleet_answer_device(from);
  answer.toolkit = tunefleet_answer_toolkit(from);
  answer.workload = detail::Read(tunefleet_answer_workload(from));
  answer.time_ms = tunefleet_answer_time_ms(from);
  for (int i = 0; i < tunefleet_answer_launch_count(from); ++i) {
    answer.launches.push_back(detail::ReadLaunch(from, i));
  }
  answer.definitions = tunefleet_answer_definitions(from);
  for (int i = 0; i < tunefleet_answer_flag_count(from); ++i) {
    answer.flags.emplace_back(tunefleet_answer_flag(from, i));
  }
  for (int i = 0; i < tunefleet_answer_option_count(from); ++i) {
    answer.options.emplace_back(tunefleet_answer_option(from, i));
  }
  return answer;
}

}  // namespace api1
}  // namespace tunefleet

#endif  // TUNEFLEET_CLIENT_H_
