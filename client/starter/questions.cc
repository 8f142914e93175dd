#include "client/starter/questions.h"

#include <fmt/core.h>

#include <array>
#include <regex>
#include <sstream>

namespace tunefleet::starter {
namespace {

constexpr std::size_t kMostErrors = 16;  // Compilers and the worker cut longer logs short.
constexpr std::size_t kMostLineBytes = 2048;

// TF_TYPE gives kind + 16 * (bytes of an element) + 512 * bytes. A kind is an index into these,
// or else 0 for a class, 1 for a pointer and 2 for a tensor map.
constexpr std::array<std::string_view, 16> kKinds = {
    "", "", "", "bool", "int", "uint", "float", "bfloat", "complex", "float8_e4m3", "float8_e5m2"};

constexpr std::string_view kPrelude = R"(
#define TF_PLAIN(e) (4 * (TF_IS(e, char) | TF_IS(e, signed char) | TF_IS(e, short) | \
  TF_IS(e, int) | TF_IS(e, long)) + 5 * (TF_IS(e, unsigned char) | TF_IS(e, unsigned short) | \
  TF_IS(e, unsigned) | TF_IS(e, unsigned long)) + 6 * (TF_IS(e, float) | TF_IS(e, double)))
#define TF_LONG(e) (4 * TF_IS(e, long long) + 5 * TF_IS(e, unsigned long long))
#ifdef __cplusplus
#define TF_IS(T, type) tf_same<T, type>::value
template <class, class> struct tf_same { static const int value = 0; };
template <class T> struct tf_same<T, T> { static const int value = 1; };
template <class T> TF_DEVICE constexpr bool tf_has(const char* word) {
  const char* name = __PRETTY_FUNCTION__;
  for (int i = 0; name[i]; ++i)
    for (int j = 0; name[i + j] == word[j]; ++j) if (!word[j + 1]) return true;
  return false;
}
template <class T> struct tf_kind {
  static const int value = __is_enum(T) ? 4 : TF_IS(T, bool) ? 3 :
    sizeof(T) == 128 && tf_has<T>("CUtensorMap") ? 2 :
    sizeof(T) <= 16 && tf_has<T>("complex<") ? 8 :
    sizeof(T) == 2 && (tf_has<T>("bfloat16") || tf_has<T>("BFloat16") || tf_has<T>("bf16")) ? 7 :
    sizeof(T) == 2 && (tf_has<T>("half") || tf_has<T>("Half") || tf_has<T>("_Float16")) ? 6 :
    sizeof(T) == 1 && tf_has<T>("e4m3") ? 9 : sizeof(T) == 1 && tf_has<T>("e5m2") ? 10 :
    TF_PLAIN(T) + TF_LONG(T);
};
template <class T> struct tf_kind<T*> { static const int value = 1; };
template <class T> struct tf_kind<T* __restrict__> { static const int value = 1; };
template <bool> struct tf_if {};
template <> struct tf_if<true> { typedef void type; };
template <class T, class = void> struct tf_lane { typedef T type; };
template <class T> struct tf_lane<T,
  typename tf_if<!tf_kind<T>::value && (tf_kind<decltype(T::x)>::value > 2)>::type> {
  typedef decltype(T::x) type;
};
template <class T, class L = typename tf_lane<T>::type> struct tf_type {
  static const long value = tf_kind<L>::value + 16 * (sizeof(L) % 32) + 512 * sizeof(T);
};
template <class T> TF_DEVICE tf_type<T> tf_type_of(const volatile T&);
#define TF_TYPE(e) decltype(tf_type_of(e))::value
#else
#define TF_IS(e, type) __builtin_types_compatible_p(__typeof__(e), type)
#ifdef __OPENCL_VERSION__
#define TF_MORE(e) 6 * TF_IS(e, half)
#else
#define TF_MORE(e) (TF_LONG(e) + 3 * TF_IS(e, _Bool) + 8 * (__builtin_classify_type(e) == 9))
#endif
#define TF_TYPE(e) ((__builtin_classify_type(e) == 5) + TF_PLAIN(e) + TF_MORE(e) + \
  16 * (sizeof(e) % 32) + 512 * sizeof(e))
#endif
)";

Type TypeSpelled(TokenSpan words) {
  if (words.size() > 1 && words.back() == "int") words = words.first(words.size() - 1);
  const std::string text = TextOf(At(words, 0) == "std" ? Between(words, 2) : words);
  const std::size_t digits = text.find_last_not_of("0123456789") + 1;
  const std::optional<ElementType> element = ElementTypeNamed(text.substr(0, digits));
  if (!element) return {.kind = text == "CUtensorMap" ? Type::kTensorMap : Type::kUnknown};
  const double lanes = std::max(std::strtod(text.c_str() + digits, nullptr), 1.0);
  return {Type::kNumbers, *element, lanes * static_cast<double>(BytesOf(*element))};
}

}  // namespace

std::int64_t Questions::AnswerTo(const std::string& question) {
  if (answers_.contains(question)) return answers_.at(question);
  open.insert(question);
  return -1;
}

Polynomial Questions::Scaled(const std::string& question, std::int64_t unit) const {
  const std::int64_t number = answers_.at(question) / unit;
  const bool grows = doubled_.contains(question) && doubled_.at(question) / unit == 2 * number;
  return static_cast<double>(number) * (grows ? scale_ : 1);
}

std::optional<Polynomial> Questions::ValueOf(const std::string& expression) {
  if (language_.is_fortran() || AnswerTo(expression) < 0) return std::nullopt;
  return Scaled(expression, 1);
}

Type Questions::TypeOf(const std::string& lvalue, TokenSpan spelled) {
  Type plain = TypeSpelled(spelled);
  std::string question = fmt::format("TF_TYPE({})", lvalue);
  if (language_.is_fortran()) {  // Only its kind is in doubt.
    if (plain.kind == Type::kUnknown) return plain;
    const bool is_complex = IsComplex(plain.element);
    question = fmt::format("{}+{}*kind({})",
                           is_complex                 ? 8
                           : IsInteger(plain.element) ? 4
                                                      : 6,
                           is_complex ? 2 * 528 : 528, lvalue.substr(0, lvalue.find('[')));
  }
  const std::int64_t answer = AnswerTo(question);
  if (answer < 0) return plain;
  const std::string_view kind = kKinds[answer % 16];
  const std::optional<ElementType> element =
      ElementTypeNamed(kind == "bool" || kind.starts_with("float8")
                           ? std::string(kind)
                           : fmt::format("{}{}", kind, 8 * (answer % 512 / 16)));
  return {element           ? Type::kNumbers
          : answer % 16 < 3 ? static_cast<Type::Kind>(Type::kClass + answer % 16)
                            : Type::kUnknown,
          element.value_or(ElementType::kUint8), Scaled(question, 512)};
}

std::string Questions::Prelude() const {
  const bool is_plain = language_.is_host() || language_.syntax == Language::Syntax::kC;
  return fmt::format("\n#define TF_DEVICE {}{}", is_plain ? "" : "__host__ __device__", kPrelude);
}

// One that fails takes the others of its statement with it, so each has its own as far as can be.
std::string Questions::Statements() const {
  std::vector<std::string> declarators(std::min(open.size(), kMostErrors), "q");
  std::string text;
  std::size_t index = 0;
  for (const std::string& question : open) {
    std::string& one = declarators[index++ % declarators.size()];
    one = fmt::format("(*(*{})[{}])[\n1 + (long)({})\n]", one, index, question);
    text += fmt::format("      if(repeat('a',{}0000+{})>1)stop\n", index, question);
  }
  if (language_.is_fortran()) return text;
  text.clear();
  for (const std::string& one : declarators) text += fmt::format("{{ char {} = 0.5f; }}\n", one);
  return text;
}

Questions::Answers Questions::AnswersIn(std::string_view log) const {
  static const std::regex kAnswer(
      R"(\)\[(\d{1,9})\]\)\[(\d{1,9})\]|CHARACTER\((\d{1,3})(\d{4})\))");
  std::map<std::int64_t, std::int64_t> by_index;
  for (std::cregex_iterator found(log.begin(), log.end(), kAnswer), end; found != end; ++found) {
    const int at = (*found)[1].matched ? 1 : 3;
    by_index[std::stol((*found)[at])] = std::stol((*found)[at + 1]) - (at == 1 ? 1 : 0);
  }
  Answers answers;
  for (const std::string& question : open) {
    const auto found = by_index.find(std::ssize(answers) + 1);
    answers[question] = found == by_index.end() ? -1 : found->second;
  }
  return answers;
}

void Questions::Read(std::string_view log) {
  const std::size_t asked = open.size();
  for (const auto& [question, answer] : AnswersIn(log)) {
    answers_[question] = answer;
    if (answer >= 0) open.erase(question);
  }
  // Those that shared a statement get another chance.
  if (asked <= kMostErrors || open.size() == asked) open.clear();
  // In the words of NVIDIA's compilers, Clang and GCC.
  static const std::regex kMissed(
      R"x(identifier "(\w+)" is undefined|(?:undeclared identifier|unknown type name) '(\w+)'|)x"
      R"x('(\w+)' (?:undeclared|was not declared|has not been declared|does not name a type))x");
  std::istringstream lines{std::string(log)};
  for (std::string line; std::getline(lines, line);) {
    std::smatch found;
    if (line.size() > kMostLineBytes || !std::regex_search(line, found, kMissed)) continue;
    undefined.insert(found.str(1) + found.str(2) + found.str(3));
  }
}

void Questions::ReadDoubled(std::string_view log, const std::string& name, std::int64_t value) {
  doubled_ = AnswersIn(log);
  scale_ = Polynomial(name) * (1.0 / static_cast<double>(value));
  open.clear();
}

void Questions::Reopen() {
  for (const auto& [question, answer] : answers_) open.insert(question);
}

}  // namespace tunefleet::starter
