#include "core/identity/plain_code.h"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

#include "core/identity/kernel_hash.h"

namespace tunefleet {
namespace {

using Edits = std::vector<std::pair<std::string, std::string>>;

struct Dialect {
  [[nodiscard]] v1::Job JobOf(const std::string& source, const std::string& header = "") const {
    v1::Job job;
    v1::Kernel& kernel = *job.mutable_kernel();
    kernel.set_language(language);
    kernel.set_entry("k");
    kernel.add_sources(path);
    if (!option.empty()) kernel.add_options(option);
    for (const auto& [name, text] : Edits{{path, source}, {"h.inc", header}}) {
      v1::SourceFile& file = *kernel.add_files();
      file.set_path(name);
      file.set_content(text);
    }
    return job;
  }

  [[nodiscard]] std::string KeyOf(const std::string& source, const std::string& header = "") const {
    return KernelHash(WithoutLayout(JobOf(source, header)));
  }

  void ExpectSame(const Edits& edits) const {
    for (const auto& [before, after] : edits) {
      EXPECT_NE(KernelHash(JobOf(before)), KernelHash(JobOf(after))) << after;
      EXPECT_EQ(KeyOf(before), KeyOf(after)) << language << ":\n" << after;
    }
  }

  void ExpectOther(const Edits& edits) const {
    for (const auto& [before, after] : edits) {
      EXPECT_NE(KeyOf(before), KeyOf(after)) << language << ":\n" << after;
    }
  }

  std::string language;
  std::string path;
  std::string option{};
};

const std::vector<Dialect> kLikeC = {
    {"c", "k.c"}, {"c++", "k.cc"}, {"cuda", "k.cu"}, {"hip", "k.hip"}, {"opencl", "k.cl"}};

TEST(PlainCode, InCCommentsAndLayoutDoNotCount) {
  for (const Dialect& dialect : kLikeC) {
    dialect.ExpectSame({
        {"int a;", "// It's \"new\", 50%: see __LINE__\n\nint a; /* and\n#define a b\n*/\n"},
        {"void k(int*y){y[0]=-a+b;}", "void\nk( int * y )\r\n{\n\ty[0] = -a + b;\n}\n"},
        {"int a;", "int/**/a;"},
        {"int ab;", "int a\\\nb;"},
        {"int a;", "int a; // continued \\\nint b;\n"},
        {"#define F(x) (x+1)\nint a;", "  #  define F( x ) \\\n (x + 1) /* a\nb */\nint a;"},
        {"#include <a//b.h>\n", "#include  <a//b.h> // why\n"},
        {"#error don't\n", "/* a */\n#error don't\n"},
        {"char c='\"';", "char c = '\"'; // \"\n"},
        {"#define P(x) _Pragma(#x)\n#define C(a,b) a##b\nint a=1;",
         "#define P(x) _Pragma(#x)\n#define C(a,b) a##b\nint a = 1;"},
        {"#define S(x) #x\nS(a + b)", "#define S(x) #x\n// new\nS(a  /**/ +\nb)"},
        {"int a;\nint b=__LINE__;", "int a; // same lines\nint b = __LINE__;\n// after\n"},
    });
    EXPECT_EQ(dialect.KeyOf("#include \"h.inc\"", "int a;"),
              dialect.KeyOf("#include \"h.inc\"", "// new\nint  a;"));
    EXPECT_NE(dialect.KeyOf("#include \"h.inc\"", "int a;"),
              dialect.KeyOf("#include \"h.inc\"", "int b;"));
  }
}

TEST(PlainCode, InCAllThatMayChangeTheCodeCounts) {
  for (const Dialect& dialect : kLikeC) {
    dialect.ExpectOther({
        {"a + +b", "a++b"},
        {"a - -b", "a--b"},
        {"a & &b", "a&&b"},
        {"a / *b; /* */", "a /*b; /* */"},
        {"long a", "longa"},
        {"0xe + 1", "0xe+1"},
        {"L \"a\"", "L\"a\""},
        {"\"a b\"", "\"a  b\""},
        {"\"// a\"", "\"// b\""},
        {R"("\" /* a */")", R"("\" /* b */")"},
        {"'\"' + \"//a\"", "'\"' + \"//b\""},
        {"1'000 + '/' /2", "1'000 + '/' /3"},
        {"// a\nint b;", "// a \\\nint b;"},
        {"// a\nint b;", "// a \\ \nint b;"},
        {"// a\nint b;", "// a ?\?/\nint b;"},
        {"#define F(x) 1\n", "#define F (x) 1\n"},
        {"#define A 1\n+2\n", "#define A 1 +2\n"},
        {"#define A 1\n+2\n", "#define A 1 /*\n*/ +2\n"},
        {"%:define A 1\n+2\n", "%:define A 1 +2\n"},
        {"#pragma unroll 2\n", "#pragma unroll 4\n"},
        {"#include <a//b.h>\n", "#include <a//c.h>\n"},
        {"#define S(x) #x\nS(a + b)", "#define S(x) #x\nS(a+b)"},
        {"#define S(x,y) y###x\nS(a + b,L)", "#define S(x,y) y###x\nS(a+b,L)"},
        {"R\"x(\" // a\n)x\"", "R\"x(\" // b\n)x\""},
        {"R\"(a\\\nb)\"", "R\"(ab)\""},
        {"int a = __LINE__;", "\nint a = __LINE__;"},
        {"int a = __LINE__;", "int a = \\\n__LINE__;"},
        {"int a = __LINE__;", "/*\n*/int a = __LINE__;"},
        {"int a = CAT(__L, INE__);", "\nint a = CAT(__L, INE__);"},
        {"f(source_location::current())", "f( source_location::current())"},
        {"int a; /* open", "int a;"},
    });
    EXPECT_NE(dialect.KeyOf("int a = L;", "#define L __LINE__"),
              dialect.KeyOf("\nint a = L;", "#define L __LINE__"));
  }
  Dialect{"c", "k.c", "-DL=__LINE__"}.ExpectOther({{"int a = L;", "\nint a = L;"}});
  Dialect{"c", "k.c", "-std=c89"}.ExpectOther({{"a //**/ b\n", "a //**/ c\n"}});
  Dialect{"cuda", "k.cu"}.ExpectSame({{"R\"(\")\";", "R\"(\")\" ; // a"}});
}

TEST(PlainCode, InFreeFormFortran) {
  const Dialect dialect = {"fortran", "k.f90"};
  dialect.ExpectSame({
      {"a=b+1\n", "! It's new\n\n  a = b + 1  ! \"why\n"},
      {"call f(a, b)\n", "call f(a, &  ! first\n! between\n   & b)\n"},
      {"real a\n", "real&\na\n"},
      {"!$omp parallel do\n", "! new\n   !$omp parallel do\n"},
      {"#define N 4\n", "/* a\n b */\n#define N 4\n"},
      {"print *,'a!'\n", "print *, 'a!' ! b\n"},
  });
  dialect.ExpectOther({
      {"!$omp parallel do\n", "! $omp parallel do\n"},
      {"!$acc loop seq\n", "!$acc loop gang\n"},
      {"!$ n = 1\n", "!$ n = 2\n"},
      {"!GCC$ unroll 2\n", "!GCC$ unroll 4\n"},
      {"!dir$ ivdep\n", ""},
      {"s = 'a ! b'\n", "s = 'a ! c'\n"},
      {"s = 'a b'\n", "s = 'a  b'\n"},
      {"s = 'a &\n& ! b'\n", "s = 'a &\n& ! c'\n"},
      {"real&\n&a\n", "real&\na\n"},
      {"a = 1\nb = 2\n", "a = 1 b = 2\n"},
      {"1 format(3Ha!b)\n", "1 format(3Ha!c)\n"},
      {"! a\nb = 1\n! c\n", "! a /*\nb = 1\n! c */\n"},
      {"! a\nb = 1\n", "! a \\\nb = 1\n"},
      {"#if !A\n", "#if !B\n"},
      {"a = __LINE__\n", "\na = __LINE__\n"},
      {"call f(1)\n", "call f(2)\n"},
  });
}

TEST(PlainCode, InFixedFormFortran) {
  const Dialect dialect = {"fortran", "k.f"};
  dialect.ExpectSame({{"      a = 1\n", "C It's new\n* too\n\n  ! and\n      a = 1 ! so\n"}});
  dialect.ExpectOther({
      {"c$omp parallel\n", "c omp parallel\n"},
      {"*$    a = 1\n", "*$    a = 2\n"},
      {"      a = 1\n     !+ 1\n", "      a = 1\n     !+ 2\n"},
      {"      a = 1\n     1 b\n", "      a = 1\n      1 b\n"},
      {"      a = 1 + 2\n", "      a = 1" + std::string(61, ' ') + "+ 2\n"},
  });
  Dialect{"fortran", "k.f", "-ffree-form"}.ExpectOther({{"call a\n", "call b\n"}});
}

TEST(PlainCode, InTriton) {
  const Dialect dialect = {"triton", "k.py"};
  const std::string kernel = "def k(x):\n  if x:\n    x = f'{x}'\n  return x\n";
  dialect.ExpectSame(
      {{kernel,
        "def k(x):\n    '''New.\n    '''\n    if x:\n\n        x=f'{x}' # a\n    return x"}});
  dialect.ExpectOther({
      {kernel, "def k(x):\n  if x:\n    x = f'{x}'\n    return x\n"},
      {kernel, "def k(x):\n  if x:\n    x = f'{x} # a'\n  return x\n"},
      {"N = 1\ndef k():\n  return f'{N}'\n", "N = 2\ndef k():\n  return f'{N}'\n"},
      {"def k():\n  'a'\n  return k.__doc__\n", "def k():\n  'b'\n  return k.__doc__\n"},
  });
}

TEST(PlainCode, ACommandStaysAsItIs) {
  v1::Job job;
  job.mutable_command()->add_files()->set_content("int  a; // A script may read this.");
  EXPECT_EQ(WithoutLayout(job).SerializeAsString(), job.SerializeAsString());
}

}  // namespace
}  // namespace tunefleet
