// Whatever a config does costs that one trial, and leaves nothing behind.

#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <thread>

#include "core/base/error.h"
#include "platform/system/host.h"
#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {
namespace {

constexpr char kOneOutput[] = "arguments: [{name: y, type: int32, size: 1, access: write}]\n";

// Config 1 does `misdeed` before it writes the right output. The others are harmless.
JobFiles Doing(const std::string& misdeed, const std::string& rest = "") {
  return HostJob("void run(int* y) {\n#if v == 1\n" + misdeed + "\n#endif\n*y = 7; }",
                 kOneOutput + rest);
}

// The trial of config 1, between two that have to be unharmed.
v1::Measurement Between(const JobFiles& job, WorkerOptions options = {}) {
  const TempDir scratch;
  options.scratch = scratch.path();
  v1::Measurement outcome;
  {
    Tuning tuning(job, options);
    EXPECT_THAT(tuning.Try(V(0)), RanWell());
    outcome = tuning.Try(V(1));
    EXPECT_THAT(tuning.Try(V(2)), RanWell());
  }
  EXPECT_TRUE(is_empty(scratch.path()));
  return outcome;
}

bool Eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 6000 && !condition(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return condition();
}

// Code that starts a process outside the worker's session, which adds its id to `file` and stays.
std::string StartingDaemon(const std::filesystem::path& file) {
  return "int told[2]; pipe(told); if (!fork()) { setsid(); if (fork()) _exit(0);"
         "FILE* f = fopen(\"" +
         file.string() +
         "\", \"a\"); fprintf(f, \"%d\\n\", getpid()); fclose(f); write(told[1], y, 1);"
         "sleep(300); _exit(0); } read(told[0], y, 1);";
}

pid_t ProcessIn(const std::filesystem::path& file) {
  pid_t pid = 0;
  std::ifstream(file) >> pid;
  return pid;
}

bool IsGone(pid_t pid) { return pid > 0 && kill(pid, 0) != 0; }

struct Misdeed {
  const char* name;
  const char* code;
  const char* status;
  const char* message;
};

class Misdeeds : public testing::TestWithParam<Misdeed> {};

TEST_P(Misdeeds, CostOneTrial) {
  EXPECT_THAT(Between(Doing(GetParam().code)), Ends(GetParam().status, GetParam().message));
}

constexpr Misdeed kMisdeeds[] = {
    {"NullPointer", "*(volatile int*)8 = 1;", "crashed", "the kernel crashed .*SIGSEGV"},
    {"StackOverflow", "for (;;) *(volatile char*)alloca(4096) = 1;", "crashed", "stack overflow"},
    {"Abort", R"(fputs("no good\n", stderr); abort();)", "crashed", "SIGABRT.*no good"},
    {"Exit", "exit(3);", "crashed", "the kernel ended the process with exit status 3"},
    {"ExitWithZero", "_exit(0);", "crashed", "exit status 0"},
    {"KillingItself", "raise(SIGKILL);", "crashed", "SIGKILL"},
    {"CrashInALaterRun", "static int runs; if (++runs == 3) abort();", "crashed", "SIGABRT"},
    {"ClosingAllFiles", "for (int f = 0; f < 64; ++f) close(f);", "crashed", "file descriptor"},
    {"WritingToOurSocket", R"(write(3, "hello", 5);)", "crashed", "file descriptor"},
    {"ForkingAChildThatReturns", "fork();", "crashed", "forked a child"},
    {"CrashingAtLoad", "} __attribute__((constructor)) void early() { abort(); } void x(int* y) {",
     "crashed", "loading the kernel crashed"},
    {"RunningACommand", R"(system("true");)", "ok", ""},
    {"ClosingStdout", "fclose(stdout);", "ok", ""},
    {"ReadingStdin", "getchar();", "ok", ""},
    {"LeavingFiles", R"(static int runs; if (!runs++) fclose(fopen("litter", "w")); chdir("/");)",
     "ok", ""},
};

INSTANTIATE_TEST_SUITE_P(Host, Misdeeds, testing::ValuesIn(kMisdeeds),
                         [](const auto& test) { return test.param.name; });

TEST(Misbehaviour, AHangEndsAtTheFloorOfTheDefaultTimeout) {
  EXPECT_THAT(Between(Doing("signal(SIGTERM, SIG_IGN); for (;;) pause();")),
              Ends("timeout", R"(the kernel did not finish within 3 s.*measure\.timeout)"));
}

TEST(Misbehaviour, AKernelThatStopsItselfTimesOut) {
  EXPECT_THAT(Between(Doing("for (;;) raise(SIGSTOP);", "measure: {timeout: 300ms}")),
              Ends("timeout", "within 0.3 s"));
}

TEST(Misbehaviour, ACompilerThatNeverReturnsIsKilled) {
  const TempDir folder;
  const std::string fifo = folder.path() / "nobody_writes";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  Tuning tuning(
      Doing("__asm__(\".include \\\"" + fifo + "\\\"\");", "measure: {compile_timeout: 2s}"));
  EXPECT_THAT(tuning.Try(V(1)), Ends("timeout", "the compiler did not finish within 2 s"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
}

TEST(Misbehaviour, RunawayMemoryIsStopped) {
  const char* hoard =
      "for (int i = 0; i < 256; ++i) { void* volatile p = malloc(1 << 20); memset(p, 1, 1 << 20); }"
      "for (;;) pause();";
  EXPECT_THAT(Between(Doing(hoard, "measure: {timeout: 60s}"),
                      {.confinement = {.memory_bytes = 128 << 20}}),
              Ends("crashed", "the kernel used more than 128 MiB"));
}

TEST(Misbehaviour, OutputIsCutAndFailsNothing) {
  const v1::Measurement outcome = Between(
      Doing(R"(for (int i = 0; i < 100000; ++i) printf("line \xff %d\n", i); fputs("!", stderr);)",
            "measure: {timeout: 60s}"));
  EXPECT_THAT(outcome, RanWell());
  EXPECT_THAT(outcome.output(), testing::StartsWith("line "));
  EXPECT_LT(outcome.output().size(), 8192);
  EXPECT_TRUE(v1::Measurement().ParseFromString(outcome.SerializeAsString()));  // It is UTF-8.
}

TEST(Misbehaviour, ADaemonIsKilled) {
  const TempDir folder;
  EXPECT_THAT(Between(Doing(StartingDaemon(folder.path() / "pid"))), Ends("crashed", "forked"));
  EXPECT_TRUE(IsGone(ProcessIn(folder.path() / "pid")));
}

TEST(Misbehaviour, AnExceptionIsNamed) {
  const JobFiles job = {
      {"run.cc",
       "#include <stdexcept>\n"
       "void run(int* y) { if (v == 1) throw std::runtime_error(\"odd\"); *y = 7; }"},
      {"job.yaml", std::string("kernel: {file: run.cc, entry: run}\nparameters: {v: [0, 1, 2]}\n") +
                       kOneOutput}};
  EXPECT_THAT(Between(job), Ends("crashed", "threw an exception: odd"));
}

TEST(Misbehaviour, ATrapThatIsLeftBehindIsNotBlamedOnTheNextConfig) {
  Tuning tuning(HostJob(R"(void run(int* y) {
    if (v == 1) getenv("TRAP")[0] = '1';  // As a stray write might.
    if (v == 2 && getenv("TRAP")[0] == '1') abort();
    *y = 7; })",
                        std::string(kOneOutput) + "environment: {TRAP: '0'}"));
  for (const int v : {0, 1, 2}) EXPECT_THAT(tuning.Try(V(v)), RanWell());
}

TEST(Misbehaviour, TheRoundingModeIsPutBack) {
  EXPECT_THAT(Between(HostJob(R"(void run(int* y) {
    *y = v == 1 || fegetround() == FE_TONEAREST;
    if (v == 1) fesetround(FE_UPWARD); })",
                              kOneOutput)),
              RanWell());
}

TEST(Misbehaviour, CancellingEndsAHang) {
  const TempDir folder;
  const std::filesystem::path file = folder.path() / "pid";
  Tuning tuning(Doing(StartingDaemon(file) + "for (;;) pause();", "measure: {timeout: 600s}"));
  std::stop_source source;
  const std::jthread canceller([&] {
    Eventually([&] { return ProcessIn(file) > 0; });
    source.request_stop();
  });
  EXPECT_THROW(tuning.Try(V(1), {}, source.get_token()), Error);
  EXPECT_TRUE(IsGone(ProcessIn(file)));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
}

[[noreturn]] void BeKilledDuringATrial(const std::filesystem::path& folder) {
  setenv("TMPDIR", folder.c_str(), 1);
  Tuning tuning(Doing(StartingDaemon(folder / "pid") + "for (;;) pause();", "verify: false"),
                {.scratch = folder / "scratch"});
  const std::jthread killer([&] {
    Eventually([&] { return ProcessIn(folder / "pid") > 0; });
    raise(SIGKILL);
  });
  tuning.Try(V(1));
  std::abort();
}

TEST(MisbehaviourDeathTest, NothingOutlivesAKilledAgent) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The child runs this test anew, and has to use the parent's folder.
  constexpr char kVariable[] = "TUNEFLEET_TEST_FOLDER";
  std::optional<TempDir> own;
  if (!GetEnv(kVariable)) setenv(kVariable, own.emplace().path().c_str(), 1);
  const std::filesystem::path folder = *GetEnv(kVariable);
  create_directory(folder / "scratch");
  EXPECT_EXIT(BeKilledDuringATrial(folder), testing::KilledBySignal(SIGKILL), "");
  unsetenv(kVariable);
  EXPECT_TRUE(Eventually([&] { return IsGone(ProcessIn(folder / "pid")); }));
  EXPECT_TRUE(Eventually([&] { return is_empty(folder / "scratch"); }));
}

}  // namespace
}  // namespace tunefleet::agent
