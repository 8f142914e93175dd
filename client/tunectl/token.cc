#include <fmt/core.h>

#include <charconv>
#include <memory>

#include "client/connection/admin_client.h"
#include "client/display/tokens.h"
#include "client/formats/scalars.h"
#include "client/tunectl/subcommands.h"
#include "core/base/text.h"
#include "core/wire/durations.h"
#include "core/wire/words.h"
#include "platform/access/secret.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct TokenFlags {
  std::string name;
  std::string role;
  std::optional<std::string> expires;
  int max_priority = 0;
};

v1::CreateTokenRequest TokenTerms(const TokenFlags& flags) {
  v1::CreateTokenRequest terms;
  terms.set_name(CleanText(flags.name, flags.name.size() + 3));
  terms.set_role(FromWord<v1::Role>(flags.role).value_or(v1::ROLE_UNSPECIFIED));
  if (terms.role() == v1::ROLE_UNSPECIFIED) {
    throw BadInput(
        fmt::format("--role: \"{}\" is not one of lookup, submit, agent and admin", flags.role));
  }
  terms.set_max_priority(flags.max_priority);
  if (!flags.expires) return terms;
  // A bare 90 would be seconds, and is likelier to mean days.
  const bool has_unit = flags.expires->find_first_not_of("0123456789.") != std::string::npos;
  const auto lifetime = formats::DurationFromText(*flags.expires);
  if (!lifetime || !has_unit) {
    throw BadInput(
        fmt::format("--expires: \"{}\" is not a time such as 90d or 12h", *flags.expires));
  }
  *terms.mutable_lifetime() = ToProto(*lifetime);
  return terms;
}

int RunTokenCreate(const TokenFlags& flags, Context& context) {
  const v1::CreateTokenRequest terms = TokenTerms(flags);
  const v1::CreateTokenResponse made = AdminClient(context.Connect()).CreateToken(terms);
  if (context.json) {
    PrintJson(TokenJson(made.token()).Set("secret", made.secret()));
  } else {
    Print(made.secret() + "\n");
    Remark(fmt::format("Made token {} for {}, with the role {}. It cannot be shown again.",
                       made.token().id(), flags.name, flags.role));
  }
  if (context.server.empty()) Remark("The local server is yours alone, and asks for no token.");
  return kExitDone;
}

void ShowTokens(const std::vector<v1::Token>& tokens, const Context& context) {
  if (context.json) {
    Json list = Json::List();
    for (const v1::Token& token : tokens) list.Add(TokenJson(token));
    PrintJson(list);
  } else if (tokens.empty()) {
    Remark("No token has been made.");
  } else {
    Print(TokensTable(tokens));
  }
}

int RunTokenRevoke(const std::string& which, Context& context) {
  if (LooksLikeSecret(which)) throw BadInput("give the token's name or id, not the token itself");
  v1::RevokeTokenRequest request;
  std::int64_t id = 0;
  const auto [end, error] = std::from_chars(which.data(), which.data() + which.size(), id);
  if (error == std::errc() && end == which.data() + which.size()) {
    request.set_id(id);
  } else {
    request.set_name(CleanText(which, which.size() + 3));
  }
  const v1::RevokeTokenResponse revoked = AdminClient(context.Connect()).RevokeToken(request);
  ShowTokens({revoked.tokens().begin(), revoked.tokens().end()}, context);
  if (!revoked.warning().empty()) Remark("warning: " + revoked.warning());
  return kExitDone;
}

}  // namespace

void DeclareToken(Command& command, Context& context) {
  command.SetNotes(
      "Roles: lookup reads bests; submit also runs and reads jobs; agent is for tunefleet-agent;\n"
      "admin does everything. The first token closes a server, and must be an admin's.");
  const auto flags = std::make_shared<TokenFlags>();

  Command& create = command.Subcommand("create", "Make a token, and print it this once");
  create.Positional("NAME", flags->name, "Who holds it: the submitter of its jobs");
  create.Option("--role", "ROLE", flags->role, "lookup, submit, agent or admin")
      .Required()
      .Suggest({"lookup", "submit", "agent", "admin"});
  create.Option("--expires", "TIME", flags->expires,
                "Its lifetime, such as 90d (default: for ever)");
  create
      .Option("--max-priority", "N", flags->max_priority,
              "The highest priority of its jobs (default: 0; an admin has no limit)")
      .Within(0);
  create.OnRun([flags, &context] { return RunTokenCreate(*flags, context); });

  command.Subcommand("list", "List the tokens, without their secrets").OnRun([&context] {
    ShowTokens(AdminClient(context.Connect()).ListTokens(), context);
    return kExitDone;
  });

  Command& revoke = command.Subcommand("revoke", "Withdraw tokens, and end their connections");
  revoke.Positional("NAME|ID", flags->name, "Every token of this name, or the one with this id");
  revoke.OnRun([flags, &context] { return RunTokenRevoke(flags->name, context); });
}

}  // namespace tunefleet::client
