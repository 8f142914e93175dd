#include "client/lib/answer.h"

#include "client/lib/c_api/boundary.h"

struct tunefleet_answer : tunefleet::library::Answer {};

namespace tunefleet::library {
namespace {

const Answer& AnswerOf(const tunefleet_answer* answer) {
  if (answer != nullptr) return *answer;
  const ForkGuard guard;
  static const auto& none = *new Answer;
  return none;
}

const v1::LaunchGeometry& LaunchOf(const tunefleet_answer* answer, int index) {
  const v1::LaunchGeometry* launch = ItemAt(AnswerOf(answer).response.launches(), index);
  return launch == nullptr ? v1::LaunchGeometry::default_instance() : *launch;
}

int64_t ExtentAt(const google::protobuf::RepeatedField<int64_t>& extents, int dimension) {
  if (extents.empty() || dimension < 0) return 0;
  return dimension < extents.size() ? extents[dimension] : 1;
}

const char* TextAt(const std::vector<std::string>& texts, int index) {
  const std::string* text = ItemAt(texts, index);
  return text == nullptr ? "" : text->c_str();
}

}  // namespace

extern "C" {

tunefleet_answer* tunefleet_get_best_config(const tunefleet_query* query) {
  return Guarded([&] { return new tunefleet_answer{FindAnswer(NotNull(query, "the query"))}; },
                 nullptr);
}

void tunefleet_answer_free(tunefleet_answer* answer) { delete answer; }

const tunefleet_values* tunefleet_answer_config(const tunefleet_answer* answer) {
  return HandleOf(AnswerOf(answer).config);
}

int tunefleet_answer_source(const tunefleet_answer* answer) { return AnswerOf(answer).source; }

int tunefleet_answer_match(const tunefleet_answer* answer) {
  return MatchBit(AnswerOf(answer).response.match());
}

const char* tunefleet_answer_note(const tunefleet_answer* answer) {
  return AnswerOf(answer).note.c_str();
}

const char* tunefleet_source_name(int source) {
  switch (source) {
    case TUNEFLEET_SOURCE_DEFAULT:
      return "default";
    case TUNEFLEET_SOURCE_SERVER:
      return "server";
    case TUNEFLEET_SOURCE_CACHE:
      return "cache";
    case TUNEFLEET_SOURCE_FILE:
      return "file";
    default:
      return "unknown";
  }
}

const char* tunefleet_match_name(int match) {
  switch (match) {
    case TUNEFLEET_MATCH_NONE:
      return "none";
    case TUNEFLEET_MATCH_EXACT:
      return "exact";
    case TUNEFLEET_MATCH_NEAREST_WORKLOAD:
      return "nearest_workload";
    case TUNEFLEET_MATCH_OTHER_TOOLKIT:
      return "other_toolkit";
    case TUNEFLEET_MATCH_SIMILAR_DEVICE:
      return "similar_device";
    default:
      return "unknown";
  }
}

const char* tunefleet_answer_device(const tunefleet_answer* answer) {
  return AnswerOf(answer).response.best().target().device().c_str();
}

const char* tunefleet_answer_toolkit(const tunefleet_answer* answer) {
  return AnswerOf(answer).response.best().target().toolkit().c_str();
}

const tunefleet_values* tunefleet_answer_workload(const tunefleet_answer* answer) {
  return HandleOf(AnswerOf(answer).measured_workload);
}

double tunefleet_answer_time_ms(const tunefleet_answer* answer) {
  return AnswerOf(answer).response.best().time_ms();
}

int tunefleet_answer_verified(const tunefleet_answer* answer) {
  const auto verified = AnswerOf(answer).response.best().verified();
  return verified != tunefleet::v1::VERIFICATION_UNSPECIFIED &&
                 verified != tunefleet::v1::VERIFICATION_NONE
             ? 1
             : 0;
}

int tunefleet_answer_launch_count(const tunefleet_answer* answer) {
  return AnswerOf(answer).response.launches_size();
}

const char* tunefleet_answer_launch_entry(const tunefleet_answer* answer, int launch) {
  return LaunchOf(answer, launch).entry().c_str();
}

int tunefleet_answer_launch_dimensions(const tunefleet_answer* answer, int launch) {
  return LaunchOf(answer, launch).block_size();
}

int64_t tunefleet_answer_launch_block(const tunefleet_answer* answer, int launch, int dimension) {
  return ExtentAt(LaunchOf(answer, launch).block(), dimension);
}

int64_t tunefleet_answer_launch_grid(const tunefleet_answer* answer, int launch, int dimension) {
  return ExtentAt(LaunchOf(answer, launch).grid(), dimension);
}

int64_t tunefleet_answer_launch_shared_bytes(const tunefleet_answer* answer, int launch) {
  return LaunchOf(answer, launch).shared_bytes();
}

int64_t tunefleet_answer_launch_cluster(const tunefleet_answer* answer, int launch, int dimension) {
  return ExtentAt(LaunchOf(answer, launch).cluster(), dimension);
}

int tunefleet_answer_launch_has_cluster(const tunefleet_answer* answer, int launch) {
  return LaunchOf(answer, launch).cluster().empty() ? 0 : 1;
}

int tunefleet_answer_launch_cooperative(const tunefleet_answer* answer, int launch) {
  return LaunchOf(answer, launch).cooperative() ? 1 : 0;
}

const char* tunefleet_answer_definitions(const tunefleet_answer* answer) {
  return AnswerOf(answer).compilation.definitions().c_str();
}

int tunefleet_answer_flag_count(const tunefleet_answer* answer) {
  return static_cast<int>(AnswerOf(answer).compilation.flags().size());
}

const char* tunefleet_answer_flag(const tunefleet_answer* answer, int index) {
  return TextAt(AnswerOf(answer).compilation.flags(), index);
}

int tunefleet_answer_option_count(const tunefleet_answer* answer) {
  return static_cast<int>(AnswerOf(answer).compilation.options().size());
}

const char* tunefleet_answer_option(const tunefleet_answer* answer, int index) {
  return TextAt(AnswerOf(answer).compilation.options(), index);
}

size_t tunefleet_answer_apply(const tunefleet_answer* answer, const char* source, char* buffer,
                              size_t size) {
  return WriteText([&] { return AnswerOf(answer).compilation.Apply(OrEmpty(source)); }, buffer,
                   size);
}

}  // extern "C"
}  // namespace tunefleet::library
