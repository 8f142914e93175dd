#include "client/report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "client/report/findings.h"
#include "client/report/page_data.h"
#include "core/base/text.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

// kPageHtml, kPageStyle, kPageScript and kChartLibrary.
#include "page_files.inc"

constexpr std::size_t kLongestTitle = 300;

std::string Escaped(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char c : text) {
    if (const auto escape = escapes.find(c); escape != escapes.end()) {
      escaped += escape->second;
    } else {
      escaped += c;
    }
  }
  return escaped;
}

// In one pass, so that nothing that is filled in can be taken for a {{place}} itself.
std::string FillIn(std::string_view form,
                   const std::map<std::string_view, std::string_view>& parts) {
  std::string text;
  for (std::size_t open = form.find("{{"); open < form.size(); open = form.find("{{")) {
    const std::size_t close = form.find("}}", open);
    text.append(form.substr(0, open)).append(parts.at(form.substr(open + 2, close - open - 2)));
    form.remove_prefix(close + 2);
  }
  return text.append(form);
}

}  // namespace

Report::Report(std::vector<ShownSource> sources) : sources_(std::move(sources)) {
  std::map<std::string, int> uses;
  for (const ShownSource& source : sources_) {
    for (const ShownSearch& search : source.searches) {
      Analysis& analysis = analyses_.emplace_back();
      analysis.search = &search;
      analysis.label = PlaceOf(search);
      analysis.effects = FindEffects(search);
      analysis.spread = FindSpread(search);
      analysis.findings = Findings(search, analysis.effects, analysis.spread);
      ++uses[analysis.label];
    }
  }
  for (Analysis& analysis : analyses_) {
    if (uses[analysis.label] > 1) analysis.label += fmt::format(" ({})", analysis.search->source);
  }
}

std::string Report::Html() const {
  std::vector<std::string> names;
  std::string title;
  for (const ShownSource& source : sources_) {
    if (std::ranges::count(names, source.name) > 0) continue;
    title += (names.empty() ? "" : ", ") + source.name;
    names.push_back(source.name);
  }
  // In JSON a "<" can only be inside a string. Without any, no text can end the script element.
  const std::string data = Escaped(PageData(sources_, analyses_).text(), {{'<', "\\u003c"}});
  title = Escaped(CleanText(title, kLongestTitle), {{'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}});
  return FillIn(kPageHtml, {{"title", title},
                            {"version", Version()},
                            {"style", kPageStyle},
                            {"data", data},
                            {"library", kChartLibrary},
                            {"script", kPageScript}});
}

Json Report::SearchesJson() const {
  Json list = Json::List();
  for (const Analysis& analysis : analyses_) {
    const ShownSearch& search = *analysis.search;
    std::vector<std::string> order;
    for (const Parameter& parameter : search.parameters) order.push_back(parameter.name);
    Json workloads = Json::List();
    for (const Values& workload : search.workloads) workloads.Add(Json::Of(workload));
    Json importance = Json::Object();
    for (const Effect& effect : analysis.effects.parameters) {
      importance.Set(order[effect.parameter], effect.importance);
    }
    list.Add(Json::Object()
                 .Set("device", search.device)
                 .Set("toolkit", search.toolkit)
                 .Set("workloads", workloads)
                 .Set("config",
                      search.winner ? Json::Of(search.ConfigAt(*search.winner), order) : Json())
                 .Set("from_final", search.from_final)
                 .Set("configs", search.trials.size())
                 .Set("failed", std::ranges::count_if(search.trials,
                                                      [](const ShownTrial& trial) {
                                                        return trial.cause.has_value();
                                                      }))
                 .Set("importance", importance)
                 .Set("findings", Json::ListOf(analysis.findings)));
  }
  return list;
}

}  // namespace tunefleet::client
