// The sources, headers and data that a job file names.

#include <sys/stat.h>

#include "core/identity/kernel_hash.h"
#include "core/identity/sha256.h"
#include "core/job/limits.h"
#include "core/job/npy.h"
#include "tests/client/formats/job_files.h"

namespace tunefleet {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::vector<std::string> PathsIn(const auto& code) {
  std::vector<std::string> paths;
  for (const v1::SourceFile& file : code.files()) paths.push_back(file.path());
  return paths;
}

using Sources = JobFiles;

TEST_F(Sources, HeadersAreGatheredThroughOthersAndTheSystemsAreLeft) {
  Write("k.c", "#include <stdio.h>\n#if 0\n#include \"a.h\"\n#endif\n");
  Write("include/a.h", "#include \"deep/b.h\"\n");
  Write("include/deep/b.h", "#include \"../a.h\"\n");
  Write("include/unused.h", "");
  const v1::Kernel kernel =
      Read("kernel: {file: k.c, entry: k, include_dirs: [./include/]}").job.kernel();
  EXPECT_THAT(PathsIn(kernel), ElementsAre("k.c", "include/a.h", "include/deep/b.h"));
  EXPECT_THAT(kernel.include_dirs(), ElementsAre("include"));

  for (const std::string options :
       {"-Iinclude", "-I, include", "-isystem, include", "--include-path=include"}) {
    EXPECT_EQ(KernelHash(Read("kernel: {file: k.c, entry: k, options: [" + options + "]}").job),
              KernelHash(kernel));
  }
}

TEST_F(Sources, TheFileOfAnIncludeOptionTravelsToo) {
  Write("k.c", "");
  Write("first.h", "");
  const v1::Kernel kernel =
      Read("kernel: {file: k.c, entry: k, options: -include first.h -include stdint.h}")
          .job.kernel();
  EXPECT_THAT(PathsIn(kernel), ElementsAre("k.c", "first.h"));
  EXPECT_EQ(kernel.options().size(), 4);
}

TEST_F(Sources, TheHashFollowsAHeaderButNotTheFolder) {
  const auto hash_in = [&](const std::string& folder, const std::string& header) {
    Write(folder + "/src/k.c", "#include \"../../common/h.h\"\n");
    Write(folder + "/../common/h.h", header);
    return KernelHash(Read("kernel: {file: src/k.c, entry: k}", folder + "/job.yaml").job);
  };
  const std::string hash = hash_in("one/job", "a\n");
  EXPECT_EQ(hash_in("a {b} [c] *\u00E9\"/job",
                    "\xEF\xBB\xBF"
                    "a\r\n"),
            hash);
  EXPECT_EQ(hash_in("wide/job", std::string("\xFF\xFE"
                                            "a\0\n\0",
                                            6)),
            hash);
  EXPECT_NE(hash_in("one/job", "b\n"), hash);
}

TEST_F(Sources, AHeaderIncludedByAbsolutePathIsHashed) {
  Write("k.c", "#include \"" + PathOf("h.h").string() + "\"\n");
  Write("h.h", "1");
  const std::string before = KernelHash(Read("kernel: {file: k.c, entry: k}").job);
  Write("h.h", "2");
  EXPECT_NE(KernelHash(Read("kernel: {file: k.c, entry: k}").job), before);
}

TEST_F(Sources, APlaceholderGathersEveryVariant) {
  for (const char* name : {"v_1.cl", "v_2.cl", "w_1.cl", "extra/m.h"}) Write(name, "");
  const v1::Kernel kernel =
      Read("kernel: {file: 'v_{v}.cl', entry: k, headers: [extra]}").job.kernel();
  EXPECT_THAT(PathsIn(kernel), ElementsAre("v_1.cl", "v_2.cl", "extra/m.h"));
  EXPECT_EQ(kernel.language(), "opencl");
}

TEST_F(Sources, AReferenceOfItsOwnHasTheKernelsEntryButNotItsOptions) {
  Write("k.cl", "");
  Write("naive.F90", "");
  const v1::Job job = Read(
                          "kernel: {file: k.cl, entry: k, options: [-cl-mad-enable]}\n"
                          "verify: {reference: {file: naive.F90}}")
                          .job;
  const v1::Kernel& reference = job.verify().reference().kernel();
  EXPECT_EQ(reference.entry(), "k");
  EXPECT_EQ(reference.language(), "fortran");
  EXPECT_EQ(reference.options().size(), 0);
}

TEST_F(Sources, ACommandTakesFoldersWithoutWhatWasBuiltThere) {
  for (const char* name : {"run.sh", "src/a.cc", ".git/HEAD", "build/CMakeCache.txt"}) {
    Write(name, "a\r\n");
  }
  fs::permissions(PathOf("run.sh"), fs::perms::owner_all);
  fs::create_directory_symlink("..", PathOf("src/loop"));
  const v1::Command command = Read("command: {files: [.], run: [./run.sh]}").job.command();
  ASSERT_THAT(PathsIn(command), ElementsAre("run.sh", "src/a.cc"));
  EXPECT_TRUE(command.files(0).executable());
  EXPECT_EQ(command.files(1).content(), "a\r\n");
}

TEST_F(Sources, WhatCannotBeReadIsRefusedAtOnce) {
  Write("gemm.c", "");
  Write("folder.c/a", "");
  Write("k.txt", "");
  Write("huge.c", "");
  fs::resize_file(PathOf("huge.c"), kMaxSourceBytes + 1);
  fs::create_symlink("gone.c", PathOf("link.c"));
  ASSERT_EQ(mkfifo(PathOf("pipe.c").c_str(), 0600), 0);
  for (const auto& [file, phrase] : std::vector<std::pair<std::string, std::string>>{
           {"gem.c", R"(cannot find "gem.c"; did you mean "gemm.c"?)"},
           {"folder.c", "is a folder"},
           {"link.c", "broken symbolic link"},
           {"pipe.c", "not a regular file"},
           {"huge.c", "limit of 32 MiB"},
           {"k.txt", "add `language:`"},
           {"src\\k.c", "write \"/\""},
           {"x_{v}.c", "no file matches"},
           {"g*.c", "one by one"}}) {
    EXPECT_THAT(
        RefusalOf([&] { return Read("name: a\nkernel: {entry: k, file: '" + file + "'}"); }),
        testing::AllOf(HasSubstr("job.yaml:2: "), HasSubstr(phrase)));
  }
}

class Data : public JobFiles {
 protected:
  client::JobFile ReadWith(const std::string& name, const std::string& bytes,
                           const std::string& language = "c") {
    Write(name, bytes);
    return Read("kernel: {source: '', entry: k, language: " + language +
                "}\narguments: [{name: x, file: " + name + "}]");
  }
};

TEST_F(Data, AnArrayIsDescribedAndItsBlobFound) {
  const std::string bytes = Npy("<f4", "(2, 3)", 24);
  const client::JobFile file = ReadWith("x.npy", bytes);
  const v1::DataFile& data = file.job.data(0);
  EXPECT_EQ(data.type(), "float32");
  EXPECT_THAT(data.shape(), ElementsAre(2, 3));
  EXPECT_EQ(data.offset_bytes(), 128);
  EXPECT_EQ(data.size_bytes(), 152);
  EXPECT_TRUE(fs::equivalent(file.blobs.at(Sha256Hex(bytes)), PathOf("x.npy")));

  EXPECT_EQ(ReadWith("x.bin", "12345678").job.data(0).type(), "");
  EXPECT_EQ(ReadWith("x.dat", Npy("|b1", "()", 1)).job.data(0).type(), "bool");
  EXPECT_THAT(ReadWith("x.npy", Npy("<c16", "(2L, 3L)", 96, "True"), "fortran").job.data(0).shape(),
              ElementsAre(3, 2));
}

TEST_F(Data, WhatWouldBeMisreadIsRefused) {
  for (const auto& [bytes, phrase] : std::vector<std::pair<std::string, std::string>>{
           {Npy(">f4", "(2,)", 8), "big-endian"},
           {Npy("<f4", "(2, 3)", 24, "True"), "Fortran's order"},
           {Npy("<f4", "(2,)", 9), "longer than its array"},
           {Npy("<f4", "(4611686018427387904, 4)", 0), "truncated"},
           {Npy("<f4", "(-1,)", 0), "'shape'"},
           {Npy("|O", "(1,)", 8), "no kernel takes"},
           {"1.0 2.0 3.0", "not a .npy file"},
           {"PK\x03\x04", "np.savez"},
           {"version https://git-lfs.github.com/spec/v1", "git lfs pull"}}) {
    EXPECT_THAT(RefusalOf([&] { return ReadWith("x.npy", bytes); }),
                testing::AllOf(HasSubstr("job.yaml:2: \"x.npy\" "), HasSubstr(phrase)));
  }
}

TEST_F(Data, EveryTruncationOfAnArrayIsRefused) {
  const std::string whole = Npy("<i2", "(3,)", 6);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(RefusalOf([&] {
                  return ParseNpyHeader(whole.substr(0, size), static_cast<std::int64_t>(size));
                }),
                HasSubstr("truncated"));
  }
}

TEST_F(Data, AWorkloadNeedsItsFileButAConfigMayLackOne) {
  for (const char* name : {"x_1.bin", "x_2.bin", "t_4.bin"}) Write(name, name);
  const std::string text = R"(
kernel: {source: '', entry: k, language: c}
parameters: {t: [4, 8]}
arguments: [{name: x, file: "x_{n}.bin"}, {name: y, file: "t_{t}.bin"}]
workloads: )";
  const v1::Job job = Read(text + "{n: [1, 2]}").job;
  std::vector<std::string> paths;
  for (const v1::DataFile& data : job.data()) paths.push_back(data.path());
  EXPECT_THAT(paths, UnorderedElementsAre("x_1.bin", "x_2.bin", "t_4.bin"));
  EXPECT_THAT(RefusalOf([&] { return Read(text + "{n: [1, 3]}"); }),
              HasSubstr("job.yaml:4: cannot find \"x_3.bin\""));
}

}  // namespace
}  // namespace tunefleet
