#include "core/language/language.h"

#include <gtest/gtest.h>

#include <string>

namespace tunefleet {
namespace {

TEST(Languages, ShareNoNameOrExtension) {
  for (const Language& language : Languages()) {
    EXPECT_EQ(&LanguageNamed(language.name), &language);
    ASSERT_FALSE(language.extensions.empty()) << language.name;
    for (const auto extension : language.extensions) {
      EXPECT_EQ(LanguageOfPath("k" + std::string(extension)), language.name) << extension;
    }
    for (const auto alias : language.aliases) EXPECT_EQ(LanguageOfWord(alias), language.name);
  }
}

TEST(Languages, AreToldInAnyCase) {
  EXPECT_EQ(LanguageOfWord("OpenCL"), "opencl");
  EXPECT_EQ(LanguageOfPath("a.F90"), "fortran");
  EXPECT_EQ(LanguageOfPath("a.C"), "c++");
  EXPECT_EQ(LanguageOfPath("a.h"), "");
  EXPECT_EQ(LanguageOfWord(""), "");
  EXPECT_FALSE(IsHostLanguage(""));
}

TEST(Languages, LetOwnKernelsBeWrittenForEveryBackend) {
  for (const std::string& backend : BackendNames()) {
    EXPECT_FALSE(LanguageOfBackend(backend).portable_macros.empty()) << backend;
  }
}

}  // namespace
}  // namespace tunefleet
