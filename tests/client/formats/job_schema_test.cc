#include "client/formats/job_schema.h"

#include <gmock/gmock.h>

#include <set>

#include "client/formats/field.h"
#include "client/formats/job_keys.h"
#include "core/job/element_type.h"
#include "core/language/language.h"
#include "core/wire/words.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {
namespace {

class JobSchema : public testing::Test {
 protected:
  [[nodiscard]] formats::Field SectionOf(std::string_view name) const {
    return name == "job" ? root_ : root_.Get("definitions").Get(name);
  }

  [[nodiscard]] std::vector<std::string> WordsFor(const char* section, const char* key) const {
    const formats::Field choices = SectionOf(section).Get("properties").Get(key).Get("anyOf");
    std::vector<std::string> words;
    for (const formats::Field& word : choices.Items()[0].Get("enum").Items()) {
      words.push_back(word.AsText());
    }
    return words;
  }

 private:
  formats::Document document_ = formats::ParseJson(formats::JobSchema());
  formats::FieldLines lines_;
  formats::Field root_ = formats::Field(*document_.root(), lines_);
};

TEST_F(JobSchema, HasExactlyTheReadersKeysAndDescribesEach) {
  for (const formats::Section& section : formats::JobSections()) {
    const formats::Field schema = SectionOf(section.name);
    EXPECT_FALSE(schema.Get("additionalProperties").AsBool()) << section.name;
    std::vector<std::string> keys;
    for (const formats::Field& property : schema.Get("properties").Entries()) {
      keys.push_back(property.key());
      EXPECT_TRUE(property.Find("description")) << property.path();
    }
    EXPECT_THAT(keys, testing::UnorderedElementsAreArray(section.keys)) << section.name;
  }
}

TEST_F(JobSchema, HasExactlyTheReadersWords) {
  std::vector<std::string> winners = WordsFor("job", "winner");
  winners.emplace_back("at_most");  // A key, and no word.
  EXPECT_EQ(winners, WordsOf(*v1::Winner_descriptor()));
  EXPECT_EQ(WordsFor("parameter", "as"), WordsOf(*v1::Passing_descriptor()));
  EXPECT_EQ(WordsFor("argument", "access"), WordsOf(*v1::Access_descriptor()));
  EXPECT_EQ(WordsFor("argument", "memory"), WordsOf(*v1::Memory_descriptor()));
  EXPECT_EQ(WordsFor("argument", "compare"), WordsOf(*v1::Compare_descriptor()));
  EXPECT_EQ(WordsFor("measure", "cache"), WordsOf(*v1::Cache_descriptor()));
  EXPECT_EQ(WordsFor("measure", "timer"), WordsOf(*v1::Timer_descriptor()));
  EXPECT_EQ(WordsFor("measure", "stop"), WordsOf(*v1::StoppingRule_descriptor()));
  EXPECT_EQ(WordsFor("search", "level"), WordsOf(*v1::Level_descriptor()));
  for (const char* section : {"kernel", "reference"}) {
    EXPECT_THAT(WordsFor(section, "language"), testing::UnorderedElementsAreArray(LanguageNames()));
  }
  std::set<std::string> types;
  for (const std::string& name : ElementTypeNames()) {
    types.emplace(NameOf(ElementTypeNamed(name).value_or(ElementType::kBool)));
  }
  EXPECT_THAT(WordsFor("argument", "type"), testing::UnorderedElementsAreArray(types));
}

}  // namespace
}  // namespace tunefleet
