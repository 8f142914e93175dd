#include <memory>

#include "client/lib/c_api/boundary.h"

namespace tunefleet::library {
extern "C" {

tunefleet_query* tunefleet_query_new(const char* kernel) {
  return Guarded(
      [&] {
        auto query = std::make_unique<tunefleet_query>();
        query->kernel = OrEmpty(kernel);
        return query.release();
      },
      nullptr);
}

void tunefleet_query_free(tunefleet_query* query) { delete query; }

tunefleet_values* tunefleet_query_workload(tunefleet_query* query) {
  return query == nullptr ? nullptr : HandleOf(query->workload);
}

tunefleet_values* tunefleet_query_specialize(tunefleet_query* query) {
  return query == nullptr ? nullptr : HandleOf(query->specialize);
}

tunefleet_values* tunefleet_query_default_config(tunefleet_query* query) {
  return query == nullptr ? nullptr : HandleOf(query->default_config);
}

tunefleet_values* tunefleet_query_limits(tunefleet_query* query) {
  return query == nullptr ? nullptr : HandleOf(query->target.limits);
}

int tunefleet_query_set_backend(tunefleet_query* query, const char* backend) {
  return Changed(query, [&](Query& own) { own.target.backend = OrEmpty(backend); });
}

int tunefleet_query_set_device_index(tunefleet_query* query, int index) {
  return Changed(query, [&](Query& own) { own.target.device_index = index; });
}

int tunefleet_query_set_opencl_device(tunefleet_query* query, void* cl_device) {
  return Changed(query, [&](Query& own) { own.target.opencl_device = cl_device; });
}

int tunefleet_query_set_device(tunefleet_query* query, const char* device) {
  return Changed(query, [&](Query& own) { own.target.device = OrEmpty(device); });
}

int tunefleet_query_set_toolkit(tunefleet_query* query, const char* toolkit) {
  return Changed(query, [&](Query& own) { own.target.toolkit = OrEmpty(toolkit); });
}

int tunefleet_query_set_built_with(tunefleet_query* query, const char* toolkit) {
  return Changed(query, [&](Query& own) { own.target.built_with = OrEmpty(toolkit); });
}

int tunefleet_query_set_architecture(tunefleet_query* query, const char* architecture) {
  return Changed(query, [&](Query& own) { own.target.architecture = OrEmpty(architecture); });
}

int tunefleet_query_set_profile(tunefleet_query* query, const char* profile) {
  return Changed(query, [&](Query& own) { own.profile = OrEmpty(profile); });
}

int tunefleet_query_set_accept(tunefleet_query* query, int matches) {
  return Changed(query, [&](Query& own) { own.accept = matches; });
}

int tunefleet_query_set_server(tunefleet_query* query, const char* address) {
  return Changed(query, [&](Query& own) { own.server = OrEmpty(address); });
}

int tunefleet_query_set_deadline_ms(tunefleet_query* query, int64_t deadline_ms) {
  return Changed(query, [&](Query& own) { own.deadline = std::chrono::milliseconds(deadline_ms); });
}

int tunefleet_query_set_cache_dir(tunefleet_query* query, const char* path) {
  return Changed(query, [&](Query& own) { own.cache_dir = OrEmpty(path); });
}

int tunefleet_query_set_bests_path(tunefleet_query* query, const char* path) {
  return Changed(query, [&](Query& own) { own.bests_path = OrEmpty(path); });
}

}  // extern "C"
}  // namespace tunefleet::library
