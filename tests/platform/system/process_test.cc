#include "platform/system/process.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/signals.h"
#include "platform/system/temp_dir.h"

namespace tunefleet {
namespace {

// Long enough for any machine; only a failing test waits for it.
constexpr std::chrono::seconds kPatience(60);

ProcessOptions Script(const std::string& text) { return {.argv = {"sh", "-c", text}}; }

std::string ErrorOfStarting(const ProcessOptions& options) {
  try {
    const Process child(options);
  } catch (const Error& error) {
    return error.what();
  }
  return "it started";
}

// What a pipe holds next; empty once every process that could write to it has gone.
std::string NextFrom(const Pipe& pipe) {
  if (!WaitReadable(pipe.read.get(), DeadlineIn(kPatience))) return "nothing came";
  std::string bytes(4096, '\0');
  bytes.resize(read(pipe.read.get(), bytes.data(), bytes.size()));
  return bytes;
}

TEST(ProcessTest, SaysHowItEnded) {
  EXPECT_TRUE(Process({.argv = {"true"}}).Wait().ok());
  EXPECT_EQ(Process(Script("exit 3")).Wait().Describe(), "exit status 3");
  ProcessOptions crash = Script("kill -SEGV $$");
  crash.limits[RLIMIT_CORE] = 0;
  EXPECT_EQ(Process(crash).Wait().Describe(), "signal 11 (SIGSEGV)");
}

TEST(ProcessTest, SaysWhyItCannotStart) {
  EXPECT_EQ(ErrorOfStarting({.argv = {"no-such"}}), "cannot run no-such: it is not on PATH");
  EXPECT_EQ(ErrorOfStarting({.argv = {"/dev/null"}}), "cannot run /dev/null: Permission denied");
  EXPECT_EQ(ErrorOfStarting({.argv = {"true"}, .working_dir = "/no/such"}),
            "cannot run true: cannot enter its working folder: No such file or directory");
  EXPECT_EQ(ErrorOfStarting({}), "the command names no program");
}

TEST(ProcessTest, PassesArgumentsAsTheyAre) {
  EXPECT_EQ(RunAndCapture({.argv = {"printf", "[%s]", "a b", "$HOME;*", ""}}).output,
            "[a b][$HOME;*][]");
}

TEST(ProcessTest, AppliesEnvironmentFolderAndLimits) {
  ProcessOptions options = Script(R"sh(echo "$HOME $PWD $(ulimit -n)")sh");
  options.environment["HOME"] = "a=b";
  options.working_dir = "/usr";
  options.limits[RLIMIT_NOFILE] = 77;
  EXPECT_EQ(RunAndCapture(options).output, "a=b /usr 77\n");
  EXPECT_EQ(RunAndCapture({.argv = {"env"}, .inherit_environment = false}).output, "");
}

TEST(ProcessTest, RunsAsAnotherUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can change user";
  ProcessOptions options = Script("id -u; id -G");
  options.user = UserId{65534, 65533};
  EXPECT_EQ(RunAndCapture(options).output, "65534\n65533\n");
}

TEST(ProcessTest, InheritsOnlyTheDescriptorsGiven) {
  const Fd careless(open("/dev/null", O_RDONLY));
  const Pipe pipe = MakePipe();
  ProcessOptions options = Script("ls /proc/$$/fd; echo hello >&7");
  options.descriptors[7] = pipe.write.get();
  EXPECT_EQ(RunAndCapture(options).output, "0\n1\n2\n7\n");
  EXPECT_EQ(NextFrom(pipe), "hello\n");
}

TEST(ProcessTest, StartsWithSignalsAtTheirDefaults) {
  const BlockedSignals blocked;
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_EQ(Process(Script("kill -PIPE $$")).Wait().signal, SIGPIPE);
  std::signal(SIGPIPE, previous);
}

TEST(ProcessTest, OutlivesTheThreadThatStartedIt) {
  std::optional<Process> child;
  std::jthread([&] { child.emplace(ProcessOptions{.argv = {"sleep", "600"}}); }).join();
  EXPECT_FALSE(child->WaitFor(std::chrono::milliseconds(50)));
  child->Signal(SIGTERM);
  EXPECT_EQ(child->Wait().signal, SIGTERM);
}

TEST(ProcessTest, StartsFromManyThreadsAtOnce) {
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([text = std::to_string(i)] {
      for (int round = 0; round < 5; ++round) {
        EXPECT_EQ(RunAndCapture({.argv = {"printf", text}}).output, text);
      }
    });
  }
}

TEST(ProcessTest, TakesItsGroupWithIt) {
  Pipe pipe = MakePipe();
  ProcessOptions options = Script("sleep 600 &");
  options.descriptors[1] = pipe.write.get();
  EXPECT_TRUE(Process(options).Wait().ok());
  pipe.write.Reset();
  EXPECT_EQ(NextFrom(pipe), "");
}

TEST(ProcessTest, NoProcessOrFolderOutlastsAKilledParent) {
  const TempDir outer;
  Pipe pipe = MakePipe();
  const pid_t parent = fork();
  if (parent == 0) {
    TempDir scratch("scratch", outer.path());
    scratch.RemoveEvenIfKilled();
    ProcessOptions options = Script("sleep 600 & echo started; wait");
    options.descriptors[1] = pipe.write.get();
    _exit(Process(options).Wait().code);
  }
  pipe.write.Reset();
  EXPECT_EQ(NextFrom(pipe), "started\n");
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  EXPECT_EQ(NextFrom(pipe), "");
  const Deadline deadline = DeadlineIn(kPatience);
  while (!std::filesystem::is_empty(outer.path()) && PollTimeoutMs(deadline) > 0) usleep(5000);
  EXPECT_TRUE(std::filesystem::is_empty(outer.path()));
}

TEST(ProcessTest, ADaemonHasItsOwnSessionAndIsNotOurChild) {
  const pid_t daemon = StartDaemon({.argv = {"sleep", "600"}});
  EXPECT_EQ(getsid(daemon), daemon);
  EXPECT_EQ(waitpid(daemon, nullptr, WNOHANG), -1);
  kill(daemon, SIGKILL);
  EXPECT_THROW(StartDaemon({.argv = {"/no/such"}}), Error);
}

TEST(CaptureTest, KeepsStreamsTogetherOrApart) {
  EXPECT_EQ(RunAndCapture(Script("echo a; echo b >&2")).output, "a\nb\n");
  const Captured apart = RunAndCapture(Script("echo a; echo b >&2"), {.separate_errors = true});
  EXPECT_EQ(apart.output, "a\n");
  EXPECT_EQ(apart.errors, "b\n");
}

TEST(CaptureTest, DrainsLongOutputAndKeepsItsStartOrEnd) {
  const Captured start = RunAndCapture({.argv = {"seq", "200000"}}, {.output_limit_bytes = 4});
  EXPECT_TRUE(start.ok() && start.truncated);
  EXPECT_EQ(start.output, "1\n2\n");
  EXPECT_EQ(RunAndCapture({.argv = {"seq", "200000"}}, {.output_limit_bytes = 7, .keep_end = true})
                .output,
            "200000\n");
}

TEST(CaptureTest, TimesOutWhetherSilentOrNot) {
  for (const char* script : {"sleep 600", "yes"}) {
    const Captured run = RunAndCapture(Script(script), {.timeout = std::chrono::milliseconds(50)});
    EXPECT_TRUE(run.timed_out) << script;
    EXPECT_EQ(run.status.signal, SIGKILL);
  }
}

TEST(CaptureTest, IsNotHeldUpByAForkedChild) {
  const Captured run = RunAndCapture(Script("sleep 600 & echo done"), {.timeout = kPatience});
  EXPECT_TRUE(run.ok());
  EXPECT_EQ(run.output, "done\n");
}

TEST(CaptureTest, StopsOnRequest) {
  std::stop_source stop;
  stop.request_stop();
  const Captured run = RunAndCapture(Script("sleep 600"), {.stop = stop.get_token()});
  EXPECT_EQ(run.status.signal, SIGKILL);
  EXPECT_FALSE(run.timed_out);
}

TEST(StopSignalsTest, RemembersTheFirstSignal) {
  const StopSignals signals;
  EXPECT_FALSE(signals.WaitUntil(DeadlineIn({})));
  raise(SIGINT);
  signals.Request();
  EXPECT_EQ(signals.Wait(), SIGINT);
  EXPECT_EQ(signals.Wait(), SIGINT);
}

}  // namespace
}  // namespace tunefleet
