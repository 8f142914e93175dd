#include "client/display/tokens.h"

#include "client/display/phrases.h"
#include "client/display/table.h"
#include "core/wire/durations.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

const char* StateOfToken(const v1::Token& token) {
  if (token.has_revoke_time()) return "revoked";
  const bool is_over =
      token.has_expire_time() && FromProto(token.expire_time()) <= std::chrono::system_clock::now();
  return is_over ? "expired" : "valid";
}

}  // namespace

Json TokenJson(const v1::Token& token) {
  const auto time = [](bool is_set, const google::protobuf::Timestamp& when) {
    return is_set ? Json(UtcText(FromProto(when))) : Json();
  };
  return Json::Object()
      .Set("id", token.id())
      .Set("name", token.name())
      .Set("role", ToWord(token.role()))
      .Set("state", StateOfToken(token))
      .Set("max_priority", token.max_priority())
      .Set("creator", token.creator())
      .Set("create_time", time(true, token.create_time()))
      .Set("expire_time", time(token.has_expire_time(), token.expire_time()))
      .Set("revoke_time", time(token.has_revoke_time(), token.revoke_time()));
}

std::string TokensTable(const std::vector<v1::Token>& tokens) {
  Table table({">ID", "NAME", "ROLE", "STATE", ">MAX PRIORITY", "MADE", "BY", "ENDS"});
  for (const v1::Token& token : tokens) {
    const auto& end = token.has_revoke_time() ? token.revoke_time() : token.expire_time();
    table.Add({std::to_string(token.id()), token.name(), ToWord(token.role()), StateOfToken(token),
               token.max_priority() == 0 ? "" : std::to_string(token.max_priority()),
               LocalTimeText(FromProto(token.create_time())), token.creator(),
               end.seconds() == 0 ? "" : LocalTimeText(FromProto(end))});
  }
  return table.Render();
}

}  // namespace tunefleet::client
