// The sanitizers' runtimes call these. ASAN_OPTIONS and its kin override them.
extern "C" {

// Kernels crash and ask for too much memory on purpose, and that must look as it does to users.
const char* __asan_default_options() {
  return "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:allocator_may_return_null=1:"
         "protect_shadow_gap=0:quarantine_size_mb=16:exitcode=66";
}

const char* __ubsan_default_options() { return "print_stacktrace=1:exitcode=66"; }

const char* __lsan_default_options() { return "print_suppressions=0"; }

// PoCL and its compiler keep what they allocate until the process ends. libpqxx 6 loses a result
// when a connection dies.
const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\nleak:libnvrtc\nleak:libpqxx-6\n";
}

const char* __tsan_default_options() {
  return "handle_segv=0:allocator_may_return_null=1:die_after_fork=0";
}

// These libraries are not instrumented, so the sanitizer cannot see how they synchronise.
const char* __tsan_default_suppressions() {
  return "race:libgrpc\nrace:libgpr\nrace:libabsl\nrace:libprotobuf\n"
         "mutex:libgrpc\ndeadlock:libgrpc\n";
}
}
