#include <gmock/gmock.h>

#include "agent/compilers/compiler.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

std::vector<Device> DevicesFor(const std::string& language) try {
  if (language == "cuda") return {DeviceForArchitecture("cuda", "sm_80")};
  return DiscoverDevices({.language = language}).devices;
} catch (const Error&) {
  return {};
}

// The parameter is a language, or a host compiler for C.
class SearchesTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::string language = GetParam() == "gcc" || GetParam() == "clang" ? "c" : GetParam();
    for (const Device& device : DevicesFor(language)) {
      const bool is_it = language != "c" || device.toolkit.starts_with(GetParam());
      if (is_it && !compiler_) compiler_ = OpenCompiler(device);
    }
    if (!compiler_) GTEST_SKIP() << "this machine cannot compile with " << GetParam();
    for (const char* name : {"first", "second"}) {
      std::filesystem::create_directory(node_.path() / name);
      request_.options.push_back("-I" + (node_.path() / name).string());
    }
    request_.language = language;
  }

  Compilation Compile(const std::string& head) {
    std::map<std::string, std::string> marks = {{"opencl", "__kernel"}, {"cuda", "__global__"}};
    request_.source = head + "\n" + marks[GetParam()] + " void k(void) {}";
    return compiler_->Compile(request_);
  }

  bool Notices(const Compilation& built, const std::string& file, const std::string& text) {
    const std::vector<FileStamp> before = StampsOf(built.searches);
    WriteFileAtomically(node_.path() / file, text);
    return StampsOf(built.searches) != before;
  }

  TempDir node_;
  CompileRequest request_{.entries = {"k"}};
  std::unique_ptr<Compiler> compiler_;
};

TEST_P(SearchesTest, CoverHeadersThatAreMissingNestedShadowedOrNamedByMacros) {
  const std::string head =
      "#define TEXT(x) #x\n#define NAME(n) TEXT(part_##n.h)\n#include NAME(1)\n";
  const Compilation missing = Compile(head);
  EXPECT_FALSE(missing.ok);
  EXPECT_TRUE(Notices(missing, "second/part_1.h", "#include \"inner.h\"\n"));
  EXPECT_TRUE(Notices(Compile(head), "second/inner.h", "\n"));
  const Compilation built = Compile(head);
  ASSERT_TRUE(built.ok) << built.log;
  EXPECT_TRUE(Notices(built, "first/part_1.h", "#include <inner.h>\n"));
  EXPECT_TRUE(Notices(built, "second/inner.h", "#error changed\n"));
  EXPECT_THAT(Compile(head).log, testing::HasSubstr("changed"));
}

TEST_P(SearchesTest, LeaveOutHeadersThatNothingIncludes) {
  WriteFile(node_.path() / "first/a.h", "\n");
  const Compilation built = Compile("#include <a.h>");
  ASSERT_TRUE(built.ok) << built.log;
  EXPECT_FALSE(Notices(built, "first/b.h", "\n"));
  EXPECT_TRUE(Notices(built, "first/a.h", "\n\n"));
}

TEST(FortranSearchesTest, CoverModulesAndIncludedFiles) {
  const std::vector<Device> devices = DevicesFor("fortran");
  if (devices.empty()) GTEST_SKIP() << "this machine cannot compile Fortran";
  const std::unique_ptr<Compiler> compiler = OpenCompiler(devices.front());
  const TempDir node;
  const CompileRequest request{
      .language = "fortran",
      .source = "subroutine k(n)\nuse sizes\ninteger :: n\ninclude 'body.inc'\nend subroutine",
      .options = {"-I" + node.path().string()},
      .entries = {"k"}};
  const auto notices = [&](const std::string& script) {
    const FileSearches searches = compiler->Compile(request).searches;
    const std::vector<FileStamp> before = StampsOf(searches);
    return RunAndCapture({.argv = {"sh", "-c", script}, .working_dir = node.path()}).ok() &&
           StampsOf(searches) != before;
  };
  const auto module_with = [](const std::string& value) {
    return "printf 'module sizes\\ninteger, parameter :: m = " + value +
           "\\nend module' > s.f90; gfortran -c s.f90";
  };
  EXPECT_TRUE(notices("echo 'n = m' > body.inc"));
  EXPECT_TRUE(notices(module_with("1")));
  EXPECT_TRUE(compiler->Compile(request).ok);
  EXPECT_TRUE(notices(module_with("2")));
  EXPECT_TRUE(notices("echo 'n = 2 * m' > body.inc"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, SearchesTest,
                         testing::Values("gcc", "clang", "opencl", "cuda"));

}  // namespace
}  // namespace tunefleet::agent
