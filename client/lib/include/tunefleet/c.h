/* The C interface of libtunefleet, for C99, Fortran (tunefleet.f90) and other languages.
 * C++ programs use tunefleet/client.h and tunefleet/online_tuner.h, which are built on this.
 *
 *   tunefleet_query* query = tunefleet_query_new(GEMM_HASH);
 *   tunefleet_values_set_int(tunefleet_query_workload(query), "n", 4096);
 *   tunefleet_values_set_int(tunefleet_query_default_config(query), "tile", 1);
 *   tunefleet_answer* answer = tunefleet_get_best_config(query);
 *   int64_t tile = tunefleet_values_get_int(tunefleet_answer_config(answer), "tile", 1);
 *   tunefleet_answer_free(answer);
 *   tunefleet_query_free(query);
 *
 * Ownership. What a function named *_new or tunefleet_get_best_config returns is the caller's, to
 * be given to the matching *_free. Every other pointer that is returned belongs to the object that
 * it came from, and lives until that object is changed or freed. Strings passed in are copied.
 *
 * Failures. Nothing here aborts, throws or prints. A function that returns a status gives 0, or -1
 * with the cause in tunefleet_last_error(). A null object is accepted everywhere: a setter then
 * fails, and a getter gives 0, "" or null, as it does for an index that is out of range. So it is
 * enough to check the last call of a sequence.
 *
 * Threads. Any number of threads may read one object or use objects of their own.
 *
 * Versions. Every type is opaque, and later releases only add functions and constants: a program
 * built against this release runs with all later ones. Expect constants that are not listed here.
 */
#ifndef TUNEFLEET_C_H_
#define TUNEFLEET_C_H_

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(readability-identifier-naming,modernize-*): this is C. */
#ifdef __cplusplus
extern "C" {
#endif

typedef struct tunefleet_values tunefleet_values;
typedef struct tunefleet_query tunefleet_query;
typedef struct tunefleet_answer tunefleet_answer;
typedef struct tunefleet_tuner_options tunefleet_tuner_options;
typedef struct tunefleet_tuner tunefleet_tuner;

/* The release of the library that is running, such as "0.1.0". */
const char* tunefleet_version(void);

/* Why this thread's last failed call failed. */
const char* tunefleet_last_error(void);

/* ---- Named values: a config or a workload -------------------------------------------------- */

/* Types are kept apart: 1, 1.0 and true are three values. */
enum {
  TUNEFLEET_TYPE_MISSING = 0,
  TUNEFLEET_TYPE_BOOL = 1,
  TUNEFLEET_TYPE_INT = 2,
  TUNEFLEET_TYPE_FLOAT = 3,
  TUNEFLEET_TYPE_STRING = 4
};

tunefleet_values* tunefleet_values_new(void);
void tunefleet_values_free(tunefleet_values* values);

/* Setting a name again replaces its value. */
int tunefleet_values_set_bool(tunefleet_values* values, const char* name, int value);
int tunefleet_values_set_int(tunefleet_values* values, const char* name, int64_t value);
int tunefleet_values_set_float(tunefleet_values* values, const char* name, double value);
int tunefleet_values_set_string(tunefleet_values* values, const char* name, const char* value);

/* The names are sorted. Here and below, an index counts from 0. */
int tunefleet_values_count(const tunefleet_values* values);
const char* tunefleet_values_name(const tunefleet_values* values, int index);
int tunefleet_values_type(const tunefleet_values* values, const char* name);

/* Each gives `otherwise` if there is no such value. A boolean also reads as 0 or 1, an integer as
 * a float, and a float without a fraction as an integer. */
int64_t tunefleet_values_get_int(const tunefleet_values* values, const char* name,
                                 int64_t otherwise);
double tunefleet_values_get_float(const tunefleet_values* values, const char* name,
                                  double otherwise);
const char* tunefleet_values_get_string(const tunefleet_values* values, const char* name,
                                        const char* otherwise);

/* Functions that take a buffer work as snprintf does: they write at most `size` bytes, the last
 * of which is a NUL, and return the length of the whole text. */

/* For people: "tile=4, unroll=true". */
size_t tunefleet_values_text(const tunefleet_values* values, char* buffer, size_t size);

/* A `#define` line for each value. Booleans become 1 and 0, floats keep every digit, and strings
 * are verbatim. Empty if a name is not an identifier or a string is not one line. */
size_t tunefleet_values_definitions(const tunefleet_values* values, char* buffer, size_t size);

/* ---- What to ask for. tunefleet::Query in client.h explains each setting. ------------------- */

/* For tunefleet_query_set_built_with: "nvcc 13.0" in a file that nvcc compiles, else "". */
#ifdef __NVCC__
#define TUNEFLEET_VERSION_TEXT_(major, minor) #major "." #minor
#define TUNEFLEET_VERSION_OF_(major, minor) TUNEFLEET_VERSION_TEXT_(major, minor)
#define TUNEFLEET_BUILT_WITH \
  "nvcc " TUNEFLEET_VERSION_OF_(__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__)
#else
#define TUNEFLEET_BUILT_WITH ""
#endif

/* The kinds of match, nearest first. They are bits, for tunefleet_query_set_accept. */
enum {
  TUNEFLEET_MATCH_NONE = 0,
  TUNEFLEET_MATCH_EXACT = 1,
  TUNEFLEET_MATCH_NEAREST_WORKLOAD = 2,
  TUNEFLEET_MATCH_OTHER_TOOLKIT = 4,
  TUNEFLEET_MATCH_SIMILAR_DEVICE = 8
};

/* `kernel` is a kernel hash, or a job's name. */
tunefleet_query* tunefleet_query_new(const char* kernel);
void tunefleet_query_free(tunefleet_query* query);

/* Parts of the query, to be filled in. They stay in place until it is freed. */
tunefleet_values* tunefleet_query_workload(tunefleet_query* query);
tunefleet_values* tunefleet_query_specialize(tunefleet_query* query);
tunefleet_values* tunefleet_query_default_config(tunefleet_query* query);
tunefleet_values* tunefleet_query_limits(tunefleet_query* query);

int tunefleet_query_set_backend(tunefleet_query* query, const char* backend);
int tunefleet_query_set_device_index(tunefleet_query* query, int index);
int tunefleet_query_set_opencl_device(tunefleet_query* query, void* cl_device);
int tunefleet_query_set_device(tunefleet_query* query, const char* device);
int tunefleet_query_set_toolkit(tunefleet_query* query, const char* toolkit);
int tunefleet_query_set_built_with(tunefleet_query* query, const char* toolkit);
int tunefleet_query_set_architecture(tunefleet_query* query, const char* architecture);
int tunefleet_query_set_profile(tunefleet_query* query, const char* profile);
int tunefleet_query_set_accept(tunefleet_query* query, int matches);
int tunefleet_query_set_server(tunefleet_query* query, const char* address);
int tunefleet_query_set_deadline_ms(tunefleet_query* query, int64_t deadline_ms);
int tunefleet_query_set_cache_dir(tunefleet_query* query, const char* path);
int tunefleet_query_set_bests_path(tunefleet_query* query, const char* path);

/* ---- The answer. tunefleet::Answer in client.h explains each part. -------------------------- */

enum {
  TUNEFLEET_SOURCE_DEFAULT = 0,
  TUNEFLEET_SOURCE_SERVER = 1,
  TUNEFLEET_SOURCE_CACHE = 2,
  TUNEFLEET_SOURCE_FILE = 3
};

/* The best config for the query, or else its default config. It waits for the server no longer
 * than the query's deadline. Null only if `query` is null or memory has run out. */
tunefleet_answer* tunefleet_get_best_config(const tunefleet_query* query);
void tunefleet_answer_free(tunefleet_answer* answer);

const tunefleet_values* tunefleet_answer_config(const tunefleet_answer* answer);
int tunefleet_answer_source(const tunefleet_answer* answer);
int tunefleet_answer_match(const tunefleet_answer* answer);
const char* tunefleet_answer_note(const tunefleet_answer* answer);

/* "server" for TUNEFLEET_SOURCE_SERVER, "nearest_workload" for TUNEFLEET_MATCH_NEAREST_WORKLOAD. */
const char* tunefleet_source_name(int source);
const char* tunefleet_match_name(int match);

/* What the config was measured on. */
const char* tunefleet_answer_device(const tunefleet_answer* answer);
const char* tunefleet_answer_toolkit(const tunefleet_answer* answer);
const tunefleet_values* tunefleet_answer_workload(const tunefleet_answer* answer);
double tunefleet_answer_time_ms(const tunefleet_answer* answer);

/* 1 if the config passed a check of its outputs that could have failed, else 0. */
int tunefleet_answer_verified(const tunefleet_answer* answer);

/* The launches for the query's workload. Past a launch's dimensions, its block and grid are 1. */
int tunefleet_answer_launch_count(const tunefleet_answer* answer);
const char* tunefleet_answer_launch_entry(const tunefleet_answer* answer, int launch);
int tunefleet_answer_launch_dimensions(const tunefleet_answer* answer, int launch);
int64_t tunefleet_answer_launch_block(const tunefleet_answer* answer, int launch, int dimension);
int64_t tunefleet_answer_launch_grid(const tunefleet_answer* answer, int launch, int dimension);
int64_t tunefleet_answer_launch_shared_bytes(const tunefleet_answer* answer, int launch);
/* Without a cluster, its extents are 1, and the launch takes no such attribute. */
int tunefleet_answer_launch_has_cluster(const tunefleet_answer* answer, int launch);
int64_t tunefleet_answer_launch_cluster(const tunefleet_answer* answer, int launch, int dimension);
int tunefleet_answer_launch_cooperative(const tunefleet_answer* answer, int launch);

/* For the compiler: the config as lines of source, or as -D flags, and the job's own options. */
const char* tunefleet_answer_definitions(const tunefleet_answer* answer);
int tunefleet_answer_flag_count(const tunefleet_answer* answer);
const char* tunefleet_answer_flag(const tunefleet_answer* answer, int index);
int tunefleet_answer_option_count(const tunefleet_answer* answer);
const char* tunefleet_answer_option(const tunefleet_answer* answer, int index);

/* `source` as the tuner compiled it: below the definitions, with its own line numbers. */
size_t tunefleet_answer_apply(const tunefleet_answer* answer, const char* source, char* buffer,
                              size_t size);

/* ---- Tuning inside a running program. online_tuner.h explains it. --------------------------- */

tunefleet_tuner_options* tunefleet_tuner_options_new(void);
void tunefleet_tuner_options_free(tunefleet_tuner_options* options);

/* Each adds one value to a parameter. */
int tunefleet_tuner_options_add_bool(tunefleet_tuner_options* options, const char* name, int value);
int tunefleet_tuner_options_add_int(tunefleet_tuner_options* options, const char* name,
                                    int64_t value);
int tunefleet_tuner_options_add_float(tunefleet_tuner_options* options, const char* name,
                                      double value);
int tunefleet_tuner_options_add_string(tunefleet_tuner_options* options, const char* name,
                                       const char* value);
int tunefleet_tuner_options_add_constraint(tunefleet_tuner_options* options,
                                           const char* expression);

int tunefleet_tuner_options_set_strategy(tunefleet_tuner_options* options, const char* strategy);
tunefleet_values* tunefleet_tuner_options_strategy_options(tunefleet_tuner_options* options);
int tunefleet_tuner_options_set_seed(tunefleet_tuner_options* options, int64_t seed);
int tunefleet_tuner_options_set_max_runs(tunefleet_tuner_options* options, int runs);
int tunefleet_tuner_options_set_steps_per_run(tunefleet_tuner_options* options, int steps);
int tunefleet_tuner_options_set_warmup_steps(tunefleet_tuner_options* options, int steps);
int tunefleet_tuner_options_set_section(tunefleet_tuner_options* options, const char* name);

/* Chooses the preemptive mode. A hook gets `context`, and returns 0 unless it failed. */
typedef int (*tunefleet_hook)(void* context);
int tunefleet_tuner_options_set_preemptive(tunefleet_tuner_options* options, tunefleet_hook save,
                                           tunefleet_hook restore, void* context);

/* Both arguments are copied, and `query` may be null. Returns null if they are not sound. */
tunefleet_tuner* tunefleet_tuner_new(const tunefleet_tuner_options* options,
                                     const tunefleet_query* query);
void tunefleet_tuner_free(tunefleet_tuner* tuner);

/* The config for the next step. Null if every config has failed, or a hook has. */
const tunefleet_values* tunefleet_tuner_begin_step(tunefleet_tuner* tuner);
int tunefleet_tuner_add_section(tunefleet_tuner* tuner, const char* name, double time_ms);

/* Returns 1 if the step counts, 0 if it was a rehearsal and must be done again, or -1. */
int tunefleet_tuner_end_step(tunefleet_tuner* tuner, double time_ms);

/* Ends a step that could not be done with its config. Begin it again. */
int tunefleet_tuner_fail_step(tunefleet_tuner* tuner);

/* 1 once every step gets the winner. */
int tunefleet_tuner_settled(const tunefleet_tuner* tuner);

/* The runs that have ended, in order. A failed run's time is 0. */
int tunefleet_tuner_run_count(const tunefleet_tuner* tuner);
const tunefleet_values* tunefleet_tuner_run_config(const tunefleet_tuner* tuner, int run);
int tunefleet_tuner_run_steps(const tunefleet_tuner* tuner, int run);
double tunefleet_tuner_run_time_ms(const tunefleet_tuner* tuner, int run);
const tunefleet_values* tunefleet_tuner_run_sections_ms(const tunefleet_tuner* tuner, int run);

/* The run that has won, or that leads so far. -1 if there is none. */
int tunefleet_tuner_winner(const tunefleet_tuner* tuner);

/* All of that as a table for people. */
size_t tunefleet_tuner_summary(const tunefleet_tuner* tuner, char* buffer, size_t size);

/* Sends the runs to the query's server, within its deadline, as hints for later searches. */
int tunefleet_tuner_report(const tunefleet_tuner* tuner);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(readability-identifier-naming,modernize-*) */

#endif /* TUNEFLEET_C_H_ */
