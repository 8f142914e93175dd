#include "server/store/tokens.h"

#include <fmt/core.h>

#include "core/wire/durations.h"
#include "server/store/codec.h"
#include "server/store/jobs.h"

namespace tunefleet::server {
namespace {

v1::Token ToToken(const Row& row) {
  v1::Token token;
  token.set_id(row.Int("id"));
  token.set_name(row.Text("name"));
  token.set_role(EnumIn<v1::Role>(row, "role"));
  token.set_max_priority(row.SmallInt("max_priority"));
  token.set_creator(row.Text("creator"));
  *token.mutable_create_time() = ToProto(row.Time("create_time"));
  if (row.Has("expire_time")) *token.mutable_expire_time() = ToProto(row.Time("expire_time"));
  if (row.Has("revoke_time")) *token.mutable_revoke_time() = ToProto(row.Time("revoke_time"));
  return token;
}

}  // namespace

v1::Token InsertToken(Transaction& tx, const v1::CreateTokenRequest& terms,
                      const std::string& digest, const std::string& creator) {
  const char* const find = "SELECT * FROM tokens WHERE digest = $1";
  if (const std::optional<Row> known = tx.QueryRow(find, {digest})) return ToToken(*known);
  tx.Query(
      "INSERT INTO tokens (name, role, digest, max_priority, creator, expire_time)"
      " VALUES ($1, $2, $3, $4, $5, now() + $6::interval) ON CONFLICT (digest) DO NOTHING",
      {terms.name(), ToWord(terms.role()), digest, terms.max_priority(), creator,
       terms.has_lifetime() ? Param(FromProto(terms.lifetime())) : Param(std::nullopt)});
  tx.Announce(Topic::kTokens);
  return ToToken(tx.Query(find, {digest}).at(0));
}

v1::ListTokensResponse ListTokens(Transaction& tx, const v1::ListTokensRequest& request) {
  const int size = PageSize(request.page_size(), 1000);
  v1::ListTokensResponse page;
  for (const Row& row : tx.Query("SELECT * FROM tokens WHERE id > $1 ORDER BY id LIMIT $2",
                                 {PagePosition(request.page_token(), {0})[0], size + 1})) {
    if (page.tokens_size() == size) {
      page.set_next_page_token(PageToken({page.tokens().rbegin()->id()}));
      break;
    }
    *page.add_tokens() = ToToken(row);
  }
  return page;
}

v1::RevokeTokenResponse RevokeTokens(Transaction& tx, const v1::RevokeTokenRequest& request) {
  v1::RevokeTokenResponse response;
  for (const Row& row :
       tx.Query("WITH revoked AS (UPDATE tokens SET revoke_time = coalesce(revoke_time, now())"
                " WHERE id = $1 OR name = $2 RETURNING *) SELECT * FROM revoked ORDER BY id",
                {request.id(), request.name()})) {
    *response.add_tokens() = ToToken(row);
  }
  if (response.tokens().empty()) {
    throw Error(Error::Code::kNotFound,
                request.has_id() ? fmt::format("there is no token {}", request.id())
                                 : fmt::format("no token is named \"{}\"", request.name()));
  }
  tx.Announce(Topic::kTokens);
  return response;
}

std::vector<StoredToken> ReadTokens(Transaction& tx) {
  std::vector<StoredToken> tokens;
  for (const Row& row : tx.Query("SELECT * FROM tokens")) {
    tokens.push_back({.token = ToToken(row), .digest = row.Text("digest")});
  }
  return tokens;
}

std::string ReadTokensVersion(Transaction& tx) {
  return tx
      .Query(
          "SELECT concat_ws(' ', count(*), count(revoke_time), max(create_time)) AS v FROM tokens")
      .at(0)
      .Text("v");
}

std::string ReadSubmitter(Transaction& tx, std::int64_t job_id) {
  const std::optional<Row> row = tx.QueryRow(
      "SELECT submitter FROM jobs"
      " WHERE id = (SELECT coalesce(parent_id, id) FROM jobs WHERE id = $1)",
      {job_id});
  if (!row) throw NoSuchJob(job_id);
  return row->Text("submitter");
}

}  // namespace tunefleet::server
