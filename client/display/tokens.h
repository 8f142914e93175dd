#pragma once

#include <string>
#include <vector>

#include "client/display/json.h"
#include "tunefleet/v1/admin_service.pb.h"

namespace tunefleet::client {

[[nodiscard]] Json TokenJson(const v1::Token& token);
[[nodiscard]] std::string TokensTable(const std::vector<v1::Token>& tokens);

}  // namespace tunefleet::client
