#include <gtest/gtest.h>

#include "platform/address/address.h"
#include "server/access/rules.h"

// tests/e2e/test_access.py tries the rules on a real server.
namespace tunefleet::server {
namespace {

TEST(RuleTest, WhatTheTableLacksIsRefusedToEveryRole) {
  const Rule rule = Rule::Of(*v1::Token::descriptor());
  for (int role = v1::Role_MIN; role <= v1::Role_MAX; ++role) {
    EXPECT_FALSE(rule.Allows(static_cast<v1::Role>(role))) << role;
  }
}

TEST(RuleTest, ARoleFromALaterReleaseMayDoNothing) {
  const Rule rule = Rule::Of(*v1::ListTokensRequest::descriptor());
  EXPECT_TRUE(rule.Allows(v1::ROLE_ADMIN));
  EXPECT_FALSE(rule.Allows(v1::ROLE_UNSPECIFIED));
}

TEST(LoopbackTest, IsToldByTheAddressAndNotByItsStart) {
  for (const char* host : {"127.0.0.1", "127.9.8.7", "::1", "::ffff:127.0.0.1", "LocalHost"}) {
    EXPECT_TRUE(IsLoopback(host)) << host;
  }
  for (const char* host : {"", "0.0.0.0", "::", "128.0.0.1", "127.0.0.1.example",
                           "::ffff:192.0.2.1", "localhost.example"}) {
    EXPECT_FALSE(IsLoopback(host)) << host;
  }
}

}  // namespace
}  // namespace tunefleet::server
