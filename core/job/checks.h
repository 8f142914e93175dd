#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "core/base/value.h"
#include "core/wire/words.h"
#include "tunefleet/v1/value.pb.h"

// The checks that many parts of a job share. Each throws Error about `field`.
namespace tunefleet::job_checks {

// Users' text in double quotes, cut to a length that suits a message.
[[nodiscard]] std::string Quoted(std::string_view text);

// "constraints[1]"
[[nodiscard]] std::string ItemField(std::string_view list, std::size_t index);

// `unknown NOUN "name"`, with the nearest of `known`.
[[noreturn]] void RefuseUnknown(std::string_view noun, std::string_view name,
                                std::span<const std::string> known, const std::string& field);

// `things` is for the message: "values", "bytes of sources".
void RequireAtMost(std::size_t count, std::size_t limit, std::string_view things,
                   const std::string& field);

// One line of UTF-8.
void RequireLine(std::string_view text, const std::string& field);

// One that expressions can use.
void RequireName(std::string_view name, const std::string& field);

// A relative path without "." or "..".
void RequireTreePath(std::string_view path, const std::string& field);

// A value that can be pasted into code without changing the lines around it.
void RequirePassable(const Value& value, const std::string& field);
[[nodiscard]] Value PassableValue(const v1::Value& value, const std::string& field);

void RequireTolerance(double tolerance, const std::string& field);

void RequireKnownNumber(const google::protobuf::EnumDescriptor& type, int number,
                        const std::string& field);

// Refuses a value from a later release.
template <typename Enum>
void RequireKnown(Enum value, const std::string& field) {
  RequireKnownNumber(*google::protobuf::GetEnumDescriptor<Enum>(), value, field);
}

}  // namespace tunefleet::job_checks
