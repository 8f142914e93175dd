#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "client/formats/document.h"
#include "core/base/text.h"

namespace tunefleet::formats {
namespace {

class JsonReader : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit JsonReader(std::string_view text) : text_(text), stream_(std::string(text)) {}

  Document Read() && {
    nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return std::move(document_);
  }

  bool null() override { return AddPlain("null"); }
  bool boolean(bool value) override { return AddPlain(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return AddPlain(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return AddPlain(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return AddPlain(text);
  }
  bool string(string_t& text) override {
    if (!IsCleanText(text)) throw LineError(Line(), "a string must not hold NUL");
    document_.AddScalar(Node::Kind::kQuoted, std::move(text), Line());
    return true;
  }
  bool binary(binary_t& /*bytes*/) override { return false; }  // JSON text has none.
  bool key(string_t& text) override { return string(text); }
  bool start_object(std::size_t /*size*/) override { return Open(Node::Kind::kMap); }
  bool start_array(std::size_t /*size*/) override { return Open(Node::Kind::kList); }
  bool end_object() override { return document_.Close() != nullptr; }
  bool end_array() override { return document_.Close() != nullptr; }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    constexpr std::size_t kMostBytes = 300;
    // It reads "[json.exception...] parse error at line 1, column 2: syntax error ... - CAUSE".
    std::string_view cause = error.what();
    for (const std::string_view end_of_preamble : {"] ", " - "}) {
      const std::size_t at = cause.find(end_of_preamble);
      if (at != std::string_view::npos) cause.remove_prefix(at + end_of_preamble.size());
    }
    throw LineError(Line(), "this is not valid JSON: " + CleanText(cause, kMostBytes));
  }

 private:
  bool AddPlain(std::string text) {
    document_.AddScalar(Node::Kind::kPlain, std::move(text), Line());
    return true;
  }

  bool Open(Node::Kind kind) {
    document_.Open(kind, Line());
    return true;
  }

  // Of the token that was read last. To find a number's end the parser reads one character more.
  int Line() {
    const std::streamoff read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; counted_ + 1 < read; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  std::string_view text_;
  std::istringstream stream_;
  Document document_;
  std::streamoff counted_ = 0;
  int line_ = 1;
};

}  // namespace

Document ParseJson(std::string_view text) { return JsonReader(text).Read(); }

}  // namespace tunefleet::formats
