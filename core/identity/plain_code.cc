#include "core/identity/plain_code.h"

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "core/identity/plain_text.h"
#include "core/identity/source_text.h"
#include "core/language/language.h"

namespace tunefleet {
namespace {

using PlainTexts = std::vector<std::string>;

bool AnyMentions(const auto& texts, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(texts, [&](std::string_view text) {
    return std::ranges::any_of(
        words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
  });
}

// Also by halves, which a macro may paste together.
bool AsksForLine(const PlainTexts& texts) {
  return AnyMentions(texts, {"__LI", "INE__", "__builtin_LINE"});
}

// One for each file, or nothing if one of them has none.
std::optional<PlainTexts> EachPlain(const v1::Kernel& kernel, const auto& to_plain) {
  PlainTexts texts;
  for (const v1::SourceFile& file : kernel.files()) {
    std::optional<std::string> plain = to_plain(NormalizeText(file.content()));
    if (!plain) return std::nullopt;
    texts.push_back(*std::move(plain));
  }
  return texts;
}

std::optional<PlainTexts> PlainTextsOfC(const v1::Kernel& kernel, const PlainTexts& passed) {
  // With these, // starts no comment, or a comment is no space.
  if (AnyMentions(passed, {"-ansi", "-std=c89", "-std=c90", "iso9899:199", "-traditional"})) {
    return std::nullopt;
  }
  PlainCRules rules = {.has_raw_strings =
                           LanguageNamed(kernel.language()).syntax == Language::Syntax::kCxx};
  bool stringifies = AnyMentions(passed, {"#"});
  const auto to_plain = [&](const std::string& text) -> std::optional<std::string> {
    std::optional<PlainC> plain = ToPlainC(text, rules);
    if (!plain) return std::nullopt;
    stringifies = stringifies || plain->stringifies;
    return std::move(plain->text);
  };
  std::optional<PlainTexts> texts = EachPlain(kernel, to_plain);
  // These see columns, or a file's very bytes.
  if (!texts || AnyMentions(*texts, {"source_location", "__builtin_COLUMN", "#embed", ".incbin"})) {
    return std::nullopt;
  }
  rules.keeps_spaces = stringifies || AnyMentions(*texts, {"__STRING", "STRINGI", "stringi"});
  rules.keeps_lines = AsksForLine(*texts) || AsksForLine(passed);
  return rules.keeps_spaces || rules.keeps_lines ? EachPlain(kernel, to_plain) : texts;
}

std::optional<PlainTexts> PlainTextsOfFortran(const v1::Kernel& kernel, const PlainTexts& passed) {
  const std::string& first = kernel.sources(0);
  if (first.ends_with('}') || AnyMentions(passed, {"-form", "-ffree-line", "-fbackslash"})) {
    return std::nullopt;
  }
  std::optional<PlainTexts> texts = EachPlain(kernel, [&](const std::string& text) {
    return ToPlainFortran(text, IsFixedFormFortran(first));
  });
  return !texts || AsksForLine(*texts) || AsksForLine(passed) ? std::nullopt : texts;
}

// `passed` are the values that the job may define names as.
void RemoveLayout(v1::Kernel& kernel, PlainTexts passed) {
  if (kernel.sources().empty()) return;
  passed.insert(passed.end(), kernel.options().begin(), kernel.options().end());
  const Language& language = LanguageNamed(kernel.language());
  std::optional<PlainTexts> texts;
  if (language.is_python()) {
    texts = EachPlain(kernel, ToPlainPython);
  } else {
    texts = (language.is_fortran() ? PlainTextsOfFortran : PlainTextsOfC)(kernel, passed);
  }
  for (int index = 0; texts && index < kernel.files_size(); ++index) {
    kernel.mutable_files(index)->set_content(std::move((*texts)[index]));
  }
}

}  // namespace

v1::Job WithoutLayout(v1::Job job) {
  PlainTexts passed;
  for (const auto* axes : {&job.parameters(), &job.specialize()}) {
    for (const v1::Parameter& axis : *axes) {
      for (const v1::Value& value : axis.values()) {
        if (value.has_string_value()) passed.push_back(value.string_value());
      }
    }
  }
  if (job.has_kernel()) RemoveLayout(*job.mutable_kernel(), passed);
  if (job.verify().reference().has_kernel()) {
    RemoveLayout(*job.mutable_verify()->mutable_reference()->mutable_kernel(), passed);
  }
  return job;
}

}  // namespace tunefleet
