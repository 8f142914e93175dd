#include <gmock/gmock.h>

#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/identity/kernel_hash.h"
#include "core/identity/placeholders.h"
#include "core/identity/sha256.h"
#include "core/identity/source_text.h"

namespace tunefleet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Files = std::map<std::string, std::string>;

void AddFiles(const Files& files, auto& code) {
  for (const auto& [path, content] : files) {
    v1::SourceFile& file = *code.add_files();
    file.set_path(path);
    file.set_content(content);
  }
}

v1::Kernel KernelOf(const std::string& language, const std::string& source, const Files& files) {
  v1::Kernel kernel;
  kernel.set_language(language);
  kernel.set_entry("k");
  kernel.add_sources(source);
  AddFiles(files, kernel);
  return kernel;
}

v1::Job MakeJob(const Files& files) {
  v1::Job job;
  v1::Command& command = *job.mutable_command();
  AddFiles(files, command);
  v1::CommandLine& build = *command.add_build();
  build.add_arguments("make");
  build.add_arguments("N={n}");
  command.mutable_run()->add_arguments("./a");
  return job;
}

// These come from the printf commands in docs/kernel-hash.md. Stored bests rest on them, so a
// change that breaks one needs a new prefix, not a new value here.
TEST(KernelHash, MatchesTheDocumentedVectors) {
  EXPECT_EQ(KernelHash(KernelOf("c", "k.c", {{"k.c", "void k() {}\n"}})),
            "k1:c7725ec35e04817848018dd94c5b938e05ee1e9ce619d262c81328486b9241ea");
  v1::Kernel nested = KernelOf("opencl", "k.cl", {{"k.cl", "#include \"a.h\""}, {"a.h", "x"}});
  nested.add_options("-DN={n}");
  EXPECT_EQ(KernelHash(nested),
            "k1:f5c0452182721041139ba09cd83c38ff5a1c8a842a4e3b148bd8a20297e171c0");
  EXPECT_EQ(KernelHash(
                KernelOf("cuda", "k_{v}.cu", {{"k_b.cu", "B"}, {"k_a.cu", "A"}, {"extra.h", "E"}})),
            "k1:77ddfbcd5b715142c1d47c6b5f2a9505a0d0306da67d5cc37f89397772ba2916");
  EXPECT_EQ(KernelHash(MakeJob({{"Makefile", "a:"}})),
            "k1:cc4a00d288f6b2720ea0876ca40725bc434bab2d65b5623918ed72311fb2fcbf");
}

TEST(KernelHash, ChangesWithAllThatMakesTheKernel) {
  const v1::Kernel original = KernelOf("c", "k.c", {{"a.h", "1"}, {"k.c", "#include \"a.h\"\n"}});
  std::set<std::string> hashes = {KernelHash(original)};
  const auto is_new_after = [&](const auto& edit) {
    v1::Kernel kernel = original;
    edit(kernel);
    return hashes.insert(KernelHash(kernel)).second;
  };
  EXPECT_TRUE(is_new_after([](v1::Kernel& k) { k.set_language("c++"); }));
  EXPECT_TRUE(is_new_after([](v1::Kernel& k) { k.set_entry("other"); }));
  EXPECT_TRUE(is_new_after([](v1::Kernel& k) { k.add_options("-a-b"); }));
  EXPECT_TRUE(is_new_after([](v1::Kernel& k) {
    k.add_options("-a");
    k.add_options("-b");
  }));
  EXPECT_TRUE(is_new_after([](v1::Kernel& k) { k.mutable_files(0)->set_content("2"); }));
  EXPECT_TRUE(is_new_after([](v1::Kernel& k) { k.add_sources("a.h"); }));
  EXPECT_TRUE(is_new_after([](v1::Kernel& k) { AddFiles({{"by_macro.h", ""}}, k); }));
}

TEST(KernelHash, TellsWhichOfTwoHeadersOfOneNameIsFound) {
  v1::Kernel kernel =
      KernelOf("c", "k.c", {{"k.c", "#include <h.h>"}, {"a/h.h", "1"}, {"b/h.h", "2"}});
  kernel.add_include_dirs("a");
  kernel.add_include_dirs("b");
  const std::string before = KernelHash(kernel);
  kernel.mutable_include_dirs()->SwapElements(0, 1);
  EXPECT_NE(KernelHash(kernel), before);
}

TEST(KernelHash, CoversTheEntryPointsOfStepsAndNothingElseOfTheJob) {
  v1::Job job;
  *job.mutable_kernel() = KernelOf("c", "k.c", {{"k.c", ""}});
  const std::string plain = KernelHash(job);
  job.set_name("renamed");
  job.add_parameters()->set_name("tile");
  job.add_constraints("tile > 1");
  job.add_steps();
  EXPECT_EQ(KernelHash(job), plain);
  job.add_steps()->set_entry("second");
  EXPECT_NE(KernelHash(job), plain);
}

TEST(KernelHash, NormalisesACommandsTextButNotItsBinaries) {
  using namespace std::string_literals;
  EXPECT_EQ(KernelHash(MakeJob({{"f", "a\r\n"}})), KernelHash(MakeJob({{"f", "a\n"}})));
  EXPECT_NE(KernelHash(MakeJob({{"f", "\0\r\n"s}})), KernelHash(MakeJob({{"f", "\0\n"s}})));
  EXPECT_NE(KernelHash(MakeJob({{"f", "a"}})), KernelHash(MakeJob({{"g", "a"}})));
}

TEST(KernelHash, NeedsItsSources) {
  EXPECT_THROW((void)KernelHash(KernelOf("c", "gone.c", {{"k.c", ""}})), Error);
}

TEST(KernelHash, IsRecognised) {
  EXPECT_TRUE(IsKernelHash("k1:" + std::string(64, 'f')));
  EXPECT_FALSE(IsKernelHash("k1:" + std::string(64, 'F')));
  EXPECT_FALSE(IsKernelHash("k1:" + std::string(63, 'f')));
  EXPECT_FALSE(IsKernelHash(std::string(64, 'f')));
}

// Headers that include each other at random, cycles included.
Files RandomTree(Random& random) {
  constexpr int kHeaders = 6;
  Files files;
  for (int i = 0; i <= kHeaders; ++i) {
    std::string& text = files[i == kHeaders ? "k.c" : "h" + std::to_string(i) + ".h"];
    for (std::uint64_t left = random.Below(4); left > 0; --left) {
      text += "#include \"h" + std::to_string(random.Below(kHeaders + 1)) + ".h\"\n";
    }
    text += "int x" + std::to_string(random.Below(3)) + ";\n";
  }
  return files;
}

TEST(KernelHashProperty, IgnoresFoldersOrderAndLineEndsButNoEdit) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    SCOPED_TRACE(round);
    const Files files = RandomTree(random);
    const std::string hash = KernelHash(KernelOf("c", "k.c", files));

    Files resaved;
    for (const auto& [path, text] : files) {
      std::string& copy = resaved["moved/here/" + path] =
          random.Below(2) == 0 ? "\xEF\xBB\xBF" : "";
      const std::string line_end = random.Below(2) == 0 ? "\r\n" : "\r";
      for (const char c : text) copy += c == '\n' ? line_end : std::string(1, c);
    }
    v1::Kernel moved = KernelOf("c", "moved/here/k.c", resaved);
    moved.mutable_files()->SwapElements(0, static_cast<int>(random.Below(files.size())));
    EXPECT_EQ(KernelHash(moved), hash);

    for (const auto& [path, text] : files) {
      Files edited = files;
      edited[path][random.Below(text.size())] = '?';
      EXPECT_NE(KernelHash(KernelOf("c", "k.c", edited)), hash) << path;
    }
  }
}

TEST(Sha256, MatchesTheStandardsVectorsInAnyPieces) {
  const std::string abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  EXPECT_EQ(Sha256Hex("abc"), abc);
  Sha256 hash;
  for (const char* piece : {"a", "", "bc"}) hash.Update(piece);
  EXPECT_EQ(hash.FinishHex(), abc);
  EXPECT_EQ(hash.FinishHex(), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
}

TEST(IncludedNames, AreFoundInEverySpelling) {
  EXPECT_THAT(IncludedNames("#include \"a.h\"\n \t# include<b/c.h> // why\n#if 0\n"
                            "/* why */ #include /* how */ \"d e.h\"",
                            "c"),
              ElementsAre("a.h", "b/c.h", "d e.h"));
  EXPECT_THAT(IncludedNames("  INCLUDE 'a.inc'\n#include \"b.h\"\n! include 'no'", "fortran"),
              ElementsAre("a.inc", "b.h"));
  EXPECT_THAT(IncludedNames("// #include \"a\"\n#include MACRO\n#include \"\"\n#include <open\n"
                            "include 'x'\n/* #include \"b\" */\n/*/ #include \"c\"\n#include",
                            "c"),
              IsEmpty());
}

TEST(Placeholders, AreNamesInBraces) {
  EXPECT_THAT(PlaceholderNames("-D{a}={b_2}{a}"), ElementsAre("a", "b_2", "a"));
  EXPECT_THAT(PlaceholderNames("{} {1} {a b} {{a}} {a"), IsEmpty());
  EXPECT_EQ(ToCodeText(true), "1");
  EXPECT_EQ(ToCodeText(1e-7), "1e-07");
  EXPECT_EQ(ToCodeText(2.0), "2.0");
}

TEST(PathPattern, MatchesWithinOneFolderAndTakesOtherSignsLiterally) {
  const PathPattern pattern("gen[1]/k_{a}_{b}.cl");
  EXPECT_TRUE(pattern.Matches("gen[1]/k_4_x.cl"));
  EXPECT_EQ(pattern.VariantOf("gen[1]/k_4_x.cl"), "4_x");
  EXPECT_FALSE(pattern.Matches("gen1/k_4_x.cl"));
  EXPECT_FALSE(pattern.Matches("gen[1]/k_4/_x.cl"));
  EXPECT_EQ(PathPattern("{{a}}.cl").prefix(), "{a}.cl");
}

}  // namespace
}  // namespace tunefleet
