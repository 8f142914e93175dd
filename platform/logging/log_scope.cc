#include "platform/logging/log_scope.h"

namespace tunefleet {
namespace {

thread_local LogFields fields_of_thread;

}  // namespace

LogScope::LogScope(const LogFields& fields) : outer_(fields_of_thread) {
  const auto overlay = [&]<typename T>(T LogFields::* field) {
    if (fields.*field != T()) fields_of_thread.*field = fields.*field;
  };
  overlay(&LogFields::job);
  overlay(&LogFields::lease);
  overlay(&LogFields::agent);
  overlay(&LogFields::host);
  overlay(&LogFields::device);
  overlay(&LogFields::toolkit);
}

LogScope::~LogScope() { fields_of_thread = outer_; }

const LogFields& LogScope::Current() { return fields_of_thread; }

}  // namespace tunefleet
