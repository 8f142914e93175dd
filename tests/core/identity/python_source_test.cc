#include "core/identity/python_source.h"

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "core/identity/kernel_hash.h"

namespace tunefleet {
namespace {

v1::Kernel TritonKernel(const std::string& source, const std::string& parts = "",
                        const std::string& path = "k.py") {
  v1::Kernel kernel;
  kernel.set_language("triton");
  kernel.set_entry("k");
  kernel.add_sources(path);
  for (const auto& [name, text] : std::map{std::pair(path, source), {"parts.py", parts}}) {
    v1::SourceFile& file = *kernel.add_files();
    file.set_path(name);
    file.set_content(text);
  }
  return kernel;
}

constexpr char kTritonSource[] = R"py(import triton
from parts import far
SIZES = [1]
SIZES.append(2)
SIZES[0] += 3
if triton.new:
    LIMIT: int = 4
else:
    LIMIT = 5
DEFAULT, SHOWN = 6, 7
@triton.jit
def near(x, y=DEFAULT):
    return x * SIZES[0] + LIMIT + k(x) + f"{SHOWN} # 8"
@triton.jit
def k(x):
    """
def not_one():
    """
    total = near(x,
y=1)
    return far(total)
)py";
constexpr char kTritonParts[] = "BIAS = 9\ndef far(x):\n    return x + BIAS\n";

TEST(PythonHash, ChangesWithEveryNumberThatTheFunctionRestsOn) {
  const std::string hash = KernelHash(TritonKernel(kTritonSource, kTritonParts));
  for (const bool in_parts : {false, true}) {
    const std::string text = in_parts ? kTritonParts : kTritonSource;
    for (std::size_t at = 0; (at = text.find_first_of("123456789", at)) != std::string::npos;
         ++at) {
      const std::string edited = std::string(text).replace(at, 1, "0");
      EXPECT_NE(hash, KernelHash(in_parts ? TritonKernel(kTritonSource, edited)
                                          : TritonKernel(edited, kTritonParts)))
          << edited;
    }
  }
}

TEST(PythonHash, IgnoresNamesOfFilesLinesCommentsAndUnrelatedCode) {
  std::string source =
      std::string("# A comment.\n\nimport torch\nx = total = y = torch.rand(3)\n") + kTritonSource +
      "k[(1,)](x)\nif __name__ == '__main__':\n    LIMIT = 0\n";
  source.insert(source.rfind("@triton.jit"), "@triton.autotune(\n  configs=torch.all)\n");
  source.insert(source.find("    total = near"), "\n    # Another.\n");
  const v1::Kernel kernel =
      TritonKernel(source, std::string(kTritonParts) + "def other():\n    pass\n", "renamed.py");
  EXPECT_EQ(KernelHash(kernel), KernelHash(TritonKernel(kTritonSource, kTritonParts)));

  const std::vector<PythonModule> modules = PythonModulesOf(kernel, "k");
  ASSERT_EQ(modules.size(), 2);
  EXPECT_THAT(modules[0].text, testing::StartsWith("\n\n\n\nimport triton\n"));
  EXPECT_THAT(modules[0].text, testing::Not(testing::HasSubstr("torch")));
  EXPECT_EQ(modules[1].text, kTritonParts);
}

TEST(PythonHash, TakesEveryPrefixOfASource) {
  const std::string source = kTritonSource;
  for (std::size_t size = 0; size < source.size(); ++size) {
    EXPECT_TRUE(IsKernelHash(KernelHash(TritonKernel(source.substr(0, size)))));
  }
}

TEST(PythonImports, NameEveryFileThatTheyMayMean) {
  EXPECT_THAT(
      ImportedPaths("import a.b as c, d\nfrom ..e import (f,\n g)\nfrom . import h\n"),
      testing::IsSupersetOf({"a/b.py", "d.py", "d/__init__.py", "../e.py", "../e/g.py", "h.py"}));
}

}  // namespace
}  // namespace tunefleet
