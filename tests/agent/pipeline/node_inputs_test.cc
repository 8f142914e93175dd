#include <gmock/gmock.h>

#include <array>
#include <cstdlib>

#include "agent/inputs/program_words.h"
#include "core/wire/words.h"
#include "platform/system/capture.h"
#include "platform/system/host.h"
#include "tests/agent/pipeline/node.h"

namespace tunefleet::agent {
namespace {

// Kernels here return a number that they get from the node's files as their time. The node has two
// folders for those, `first` and `second`, on each of its search paths.
class NodeInputsTest : public NodeTest {
 protected:
  static constexpr std::array kPathVariables = {"CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "PATH"};

  NodeInputsTest() {
    for (const char* name : kPathVariables) before_[name] = GetEnv(name).value_or("");
    UseFolders("first", "second");
  }

  ~NodeInputsTest() override {
    pipeline_.reset();
    unsetenv("FOO_HOME");
    for (const auto& [name, value] : before_) setenv(name.c_str(), value.c_str(), 1);
  }

  void UseFolders(const std::string& first, const std::string& second) {
    pipeline_.reset();
    Shell("mkdir -p " + first + " " + second);
    for (const char* name : kPathVariables) {
      const std::string rest = before_[name].empty() ? "" : ":" + before_[name];
      setenv(name, (PathOf(first) + ":" + PathOf(second) + rest).c_str(), 1);
    }
  }

  [[nodiscard]] std::string PathOf(const std::string& name) const { return home_.path() / name; }

  void Shell(const std::string& script) {
    const Captured run =
        RunAndCapture({.argv = {"sh", "-ec", script}, .working_dir = home_.path()});
    ASSERT_TRUE(run.ok()) << run.output;
  }

  // As a script that makes `path`, in which `function` returns `value`.
  static std::string Library(const std::string& path, const std::string& function,
                             const std::string& value, const std::string& flags = "") {
    const std::string compile = "echo 'int inner(void); int " + function + "(void) { return " +
                                value + "; }' | gcc -fPIC -x c - ";
    return path.ends_with(".a")
               ? compile + "-c -o l.o; rm -f " + path + "; ar rcs " + path + " l.o;"
               : compile + "-shared -o " + path + " " + flags + ";";
  }

  void SetKernel(const std::string& head, const std::string& fields = "") {
    SetJob(R"(arguments {name: "out" type: "int32" size: "1" access: ACCESS_SCRATCH}
        verify {disabled: true} measure {timer: TIMER_RETURNED samples: 3}
        parameters {name: "p" values [{int_value: 0}, {int_value: 1}, {int_value: 2}, {int_value: 3}]}
        kernel {language: "c" entry: "k" sources: "k.c" )" +
           fields + R"( files {path: "k.c" content: ")" + head +
           R"(\nint outer(void); float k(int* out) { *out = p; return VALUE; }"}})");
  }

  // A program that prints VALUE + outer() as its time, and is made by `recipe`.
  void SetMakefile(const std::string& recipe, const std::string& head = "#include <foo.h>") {
    SetJob(R"(parameters {name: "p" values {int_value: 0} values {int_value: 1}} command {
        files {path: "m.c" content: ")" +
           head + R"(\nint printf(const char*, ...), outer(void);"
            "int main() { printf(\"{\\\"time_ms\\\": %d}\", VALUE + outer()); }"}
        files {path: "Makefile" content: "m: m.c\n\t)" +
           recipe + R"(\n"}
        build {arguments: "make"} run {arguments: "./m"}})");
  }

  // As a script that installs foo.h and libfoo.a.
  static std::string Package(const std::string& home, const std::string& in_header,
                             const std::string& in_archive) {
    return "mkdir -p " + home + "/include " + home + "/lib; echo '#define VALUE " + in_header +
           "' > " + home + "/include/foo.h;" + Library(home + "/lib/libfoo.a", "outer", in_archive);
  }

  bool IsUnchanged(const v1::NodeInputs& inputs) {
    v1::Lease lease = LeaseOn({});
    *lease.mutable_input_check()->add_inputs() = inputs;
    pipeline_->Accept(lease);
    return AwaitReport(lease.id()).unchanged().at(0);
  }

  static std::string Shown(const v1::Report& report) {
    const v1::Measurement& measurement = report.outcomes(0).measurements(0);
    return measurement.status() == v1::TRIAL_STATUS_OK
               ? std::to_string(static_cast<int>(measurement.time_ms()))
               : ToWord(measurement.status()) + ": " + measurement.message();
  }

  // The agent lives on, with all that it keeps in memory, in its workers and in its cache.
  void ExpectChangeIsSeen(std::int64_t p, const std::string& before, const std::string& change,
                          const std::string& after) {
    const v1::Report old = AwaitReport(LeaseTrial(p));
    EXPECT_THAT(Shown(old), testing::StartsWith(before));
    Shell("echo >> first/unrelated.h");
    EXPECT_TRUE(IsUnchanged(old.inputs()));
    Shell(change);
    EXPECT_FALSE(IsUnchanged(old.inputs()));
    const v1::Report fresh = AwaitReport(LeaseTrial(p));
    EXPECT_EQ(Shown(fresh), after);
    EXPECT_TRUE(IsUnchanged(fresh.inputs()));
  }

  std::map<std::string, std::string> before_;
};

TEST_F(NodeInputsTest, AHeaderIsEditedShadowedOrInstalledLater) {
  StartAgent();
  SetKernel("#include <lib/a.h>");
  ExpectChangeIsSeen(0, "compile_error",
                     R"(mkdir second/lib; echo '#include "b c.h"' > second/lib/a.h
                        echo '#define VALUE 1' > 'second/b c.h')",
                     "1");
  ExpectChangeIsSeen(0, "1", "echo '#define VALUE 2' > 'second/b c.h'", "2");
  ExpectChangeIsSeen(0, "2", "echo '#define VALUE 3' > 'first/b c.h'", "3");
  ExpectChangeIsSeen(0, "3", "echo '#define VALUE 4' > 'second/lib/b c.h'", "4");
}

TEST_F(NodeInputsTest, AHeaderThatWasOnlyTestedForAppears) {
  StartAgent();
  SetKernel(R"(#if __has_include(<a.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif)");
  ExpectChangeIsSeen(0, "1", "touch second/a.h", "2");
}

TEST_F(NodeInputsTest, AFileThatTheAssemblerIncludesCounts) {
  Shell("printf 1 > digit");
  StartAgent();
  SetKernel(R"(asm(\".pushsection .rodata; digit: .incbin \\\")" + PathOf("digit") +
            R"(\\\"; .popsection\"); extern const char digit[];\n#define VALUE *digit - 48)");
  ExpectChangeIsSeen(0, "1", "printf 2 > digit", "2");
}

TEST_F(NodeInputsTest, AHeaderCountsOnlyForTheConfigsThatIncludeIt) {
  StartAgent();
  SetKernel(R"(#if p == 1\n#include <a.h>\n#else\n#define VALUE 9\n#endif)");
  EXPECT_EQ(Trial(1).node_fault(), v1::NODE_FAULT_LACK);
  const v1::Report other = AwaitReport(LeaseTrial(2));
  ExpectChangeIsSeen(1, "compile_error", "echo '#define VALUE 1' > first/a.h", "1");
  EXPECT_TRUE(IsUnchanged(other.inputs()));
}

TEST_F(NodeInputsTest, APrecompiledHeaderIsMadeAgain) {
  Shell("echo '#define VALUE 1' > second/a.h");
  StartAgent();
  SetKernel("#include <a.h>");
  for (const int p : {0, 1, 2}) EXPECT_EQ(Trial(p).time_ms(), 1);
  ExpectChangeIsSeen(3, "1", "echo '#define VALUE 2' > second/a.h", "2");
  for (const int p : {0, 1, 2}) EXPECT_EQ(Trial(p).time_ms(), 2);
}

TEST_F(NodeInputsTest, TheCacheServesANodeWithTheSameFilesElsewhereAndNoOther) {
  Shell("echo '#define VALUE 1' > second/a.h; cp -r second copy");
  SetKernel("#include <a.h>");
  StartAgent();
  const v1::Report first = AwaitReport(LeaseTrial(0));
  UseFolders("copy", "empty");
  StartAgent();
  EXPECT_TRUE(IsUnchanged(first.inputs()));
  EXPECT_EQ(Trial(0).compile_ms(), 0);
  Shell("echo '#define VALUE 2' > empty/a.h");
  UseFolders("empty", "copy");
  StartAgent();
  EXPECT_FALSE(IsUnchanged(first.inputs()));
  EXPECT_EQ(Trial(0).time_ms(), 2);
}

TEST_F(NodeInputsTest, AStaticLibraryIsInstalledRebuiltOrShadowed) {
  StartAgent();
  SetKernel("#define VALUE outer()", "libraries: 'outer'");
  ExpectChangeIsSeen(0, "compile_error", Library("second/libouter.a", "outer", "1"), "1");
  ExpectChangeIsSeen(0, "1", Library("second/libouter.a", "outer", "2"), "2");
  ExpectChangeIsSeen(0, "2", Library("second/libouter.so", "outer", "3"), "3");
}

TEST_F(NodeInputsTest, ASharedLibraryOrOneThatItNeedsIsRebuilt) {
  Shell("mkdir apart;" + Library("apart/libinner.so", "inner", "1"));
  const std::string link = "-Lapart -linner -Wl,-rpath," + PathOf("apart");
  Shell(Library("second/libouter.so", "outer", "inner()", link));
  StartAgent();
  SetKernel("#define VALUE outer()", "libraries: 'outer'");
  ExpectChangeIsSeen(0, "1", Library("apart/libinner.so", "inner", "2"), "2");
  ExpectChangeIsSeen(0, "2", Library("second/libouter.so", "outer", "10 + inner()", link), "12");
}

TEST_F(NodeInputsTest, ConfigsWithLibrariesOfOneNameEachGetTheirOwn) {
  for (const std::string p : {"0", "1"}) {
    Shell("mkdir v" + p + ";" +
          Library("v" + p + "/libouter.so", "outer", "1 + " + p, "-Wl,-soname,libouter.so"));
  }
  StartAgent();
  SetKernel("#define VALUE outer()", "libraries: '" + PathOf("v") + "{p}/libouter.so'");
  EXPECT_EQ(Trial(0).time_ms(), 1);
  EXPECT_EQ(Trial(1).time_ms(), 2);
  v1::Lease lease = LeaseOn({{}});
  for (const int p : {0, 1}) *lease.mutable_final()->add_contenders() = ConfigOf(p);
  pipeline_->Accept(lease);
  const v1::Report report = AwaitReport(lease.id());
  for (const int p : {0, 1}) EXPECT_EQ(report.outcomes(p).measurements(0).time_ms(), 1 + p);
}

TEST_F(NodeInputsTest, ABaselineThatDoesNotBuildMakesTheNodeUnfitWhateverTheConfigDoes) {
  StartAgent();
  SetKernel("#include <a.h>");
  const v1::Measurement measurement = Trial(1);
  EXPECT_EQ(measurement.status(), v1::TRIAL_STATUS_MACHINE_ERROR);
  EXPECT_EQ(measurement.node_fault(), v1::NODE_FAULT_UNFIT);
}

TEST_F(NodeInputsTest, ACompilerThatIsTerminatedIsNoCompileError) {
  StartAgent();
  for (const char* victim : {"$$", "$PPID"}) {
    Shell(std::string("printf '#!/bin/sh\\nkill -TERM %s' '") + victim +
          "' > wrapper; chmod +x wrapper");
    SetKernel("#define VALUE 1", "options: ['-wrapper', '" + PathOf("wrapper") + "']");
    EXPECT_EQ(Trial(0).status(), v1::TRIAL_STATUS_MACHINE_ERROR) << victim;
  }
}

TEST_F(NodeInputsTest, AWholeProgramDependsOnItsHeadersLibrariesAndTools) {
  Shell("echo '#define VALUE 1' > second/a.h;" + Library("second/libouter.so", "outer", "10") +
        Library("libinner.a", "inner", "100") +
        "printf '#!/bin/sh\\nexec \"$@\"' > second/launch; chmod +x second/launch");
  StartAgent();
  SetJob(R"(parameters {name: "p" values {int_value: 0} values {int_value: 1}} command {
      files {path: "m.c" content: "#include <stdio.h>\n#include <a.h>\nint outer(), inner();"
          "int main() { printf(\"{\\\"time_ms\\\": %d}\", VALUE + outer() + inner()); }"}
      files {path: "Makefile" content: "m: m.c\n\tgcc m.c -o m -louter )" +
         PathOf("libinner.a") + R"(\n"}
      build {arguments: "make"} run {arguments: ["launch", "./m"]}})");
  ExpectChangeIsSeen(0, "111", "echo '#define VALUE 2' > first/a.h", "112");
  ExpectChangeIsSeen(0, "112", Library("second/libouter.so", "outer", "20"), "122");
  ExpectChangeIsSeen(0, "122", Library("libinner.a", "inner", "200"), "222");
  ExpectChangeIsSeen(0, "222", R"(printf '#!/bin/sh\necho {\\"time_ms\\":5}' > second/launch)",
                     "5");
}

TEST_F(NodeInputsTest, WhatABuildToolLacksIsNamedAndHeldAgainstTheNode) {
  StartAgent();
  for (const auto& [recipe, line] : {std::pair{"gcc m.c -labsent", "cannot find -labsent"},
                                     {"absent m.c; exit 2", "absent: not found"},
                                     {"absent m.c", "absent: No such file"}}) {
    SetMakefile(std::string("@") + recipe, "#define VALUE 1");
    const v1::Report report = AwaitReport(LeaseTrial(0));
    EXPECT_THAT(Shown(report), testing::HasSubstr(line));
    EXPECT_TRUE(report.inputs().lacking()) << recipe;
    EXPECT_FALSE(IsUnchanged(report.inputs())) << recipe;
  }
}

TEST_F(NodeInputsTest, AMakefileNamesAPackageByAVariable) {
  Shell(Package("v1", "1", "10") + Package("v2", "3", "30"));
  setenv("FOO_HOME", PathOf("v1").c_str(), 1);
  StartAgent();
  SetMakefile("@gcc -I$(FOO_HOME)/include m.c $(FOO_HOME)/lib/libfoo.a -o m");
  ExpectChangeIsSeen(0, "11", "echo '#define VALUE 2' > v1/include/foo.h", "12");
  ExpectChangeIsSeen(0, "12", Library("v1/lib/libfoo.a", "outer", "20"), "22");
  const v1::Report before = AwaitReport(LeaseTrial(0));
  pipeline_.reset();
  setenv("FOO_HOME", PathOf("v2").c_str(), 1);
  StartAgent();
  EXPECT_FALSE(IsUnchanged(before.inputs()));
}

TEST_F(NodeInputsTest, AWrapperOfTheCompilerAddsAPackageUnseen) {
  StartAgent();
  for (const std::string compiler : {"gcc", "clang", "ccache gcc"}) {
    Shell(
        Package("'a b'", "1", "10") + "printf '#!/bin/sh\\nh=\"%s\"; exec " + compiler +
        R"( -I"$h/include" "$@" -L"$h/lib" -lfoo' "$PWD/a b" > first/foocc; chmod +x first/foocc)");
    SetMakefile("@foocc m.c -o m # " + compiler);
    ExpectChangeIsSeen(0, "11", "echo '#define VALUE 2' > 'a b/include/foo.h'", "12");
    ExpectChangeIsSeen(0, "12", Library("'a b'/lib/libfoo.a", "outer", "20"), "22");
  }
}

TEST_F(NodeInputsTest, AnArchiveThatOnlyTheLogNamesCounts) {
  Shell(Library("libfoo.a", "outer", "10") + "echo $PWD/libfoo.a > flags");
  StartAgent();
  SetMakefile("gcc m.c $(shell cat " + PathOf("flags") + ") -o m", "#define VALUE 1");
  ExpectChangeIsSeen(0, "11", Library("libfoo.a", "outer", "20"), "21");
}

TEST_F(NodeInputsTest, TheProgramsThatAScriptCallsCountWithTheirLibraries) {
  const auto solver = [](const std::string& factor) {
    return R"(echo 'int printf(const char*, ...), outer(void);
        int main() { printf("{\"time_ms\": %d}", outer() * )" +
           factor + "); }' | gcc -x c - -o second/solver -louter;";
  };
  StartAgent();
  for (const std::string& call : {std::string("solver"), PathOf("second/solver")}) {
    Shell(Library("second/libouter.so", "outer", "1") + solver("1"));
    SetJob(R"(parameters {name: "p" values {int_value: 0} values {int_value: 1}} command {
        files {path: "bench.sh" content: ")" +
           call + R"("} run {arguments: ["sh", "bench.sh"]}})");
    ExpectChangeIsSeen(0, "1", solver("10"), "10");
    ExpectChangeIsSeen(0, "10", Library("second/libouter.so", "outer", "2"), "20");
  }
}

TEST_F(NodeInputsTest, ACompileErrorMayBeForAnOutdatedHeader) {
  Shell("echo '#define VALUE 1' > second/a.h");
  StartAgent();
  SetKernel(R"(#include <a.h>\n#if p == 1\nint newer = NEWER;\n#endif)");
  EXPECT_FALSE(AwaitReport(LeaseTrial(2)).inputs().lacking());
  EXPECT_TRUE(AwaitReport(LeaseTrial(1)).inputs().lacking());
  ExpectChangeIsSeen(1, "compile_error", "echo '#define NEWER 1' >> second/a.h", "1");
}

TEST(ProgramWordsTest, OnlyWhatMayNameAFileIsKeptOnceAndUpToALimit) {
  const std::map<std::string, std::string> jobs = {{"A", "/a"}};
  const NodeVariables nodes = std::map<std::string, std::string>{{"B", "/b"}};
  ProgramWords words(jobs, nodes);
  words.Take("1,-2.5,cell\n-I ${A}/i -lm -lm $$B/x.a $ENV{B}/x.a $(C) $");
  EXPECT_THAT(words.paths_and_options(), testing::ElementsAre("-I /a/i", "/a/i", "-lm", "/b/x.a"));
  EXPECT_THAT(words.names(), testing::IsEmpty());
  EXPECT_THAT(words.node_folder_variables(), testing::ElementsAre("B"));
  for (int i = 0; i < 60'000; ++i) words.Take("/" + std::to_string(i));
  EXPECT_EQ(words.paths_and_options().size(), 50'000);
}

}  // namespace
}  // namespace tunefleet::agent
