#include "client/formats/document.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/job/checks.h"

namespace tunefleet::formats {
namespace {

// Charged for each node, so that the limit bounds their number as well as their text.
constexpr std::size_t kBytesPerNode = 32;

using KeyLines = std::map<std::string_view, int>;

void RequireDepth(std::size_t depth, int line) {
  if (depth <= kMaxDocumentDepth) return;
  throw LineError(line, fmt::format("lists and maps are nested too deeply: the limit is {}",
                                    kMaxDocumentDepth));
}

KeyLines DistinctKeys(const Node& map) {
  KeyLines lines;
  for (std::size_t i = 0; i < map.children.size(); i += 2) {
    const Node& key = *map.children[i];
    if (!key.is_scalar()) {
      throw LineError(key.line, "a key must be a name; quote a value that holds braces");
    }
    if (const auto [first, is_new] = lines.emplace(key.text, key.line); !is_new) {
      throw LineError(key.line, fmt::format("the key {} is repeated: it is on line {} already",
                                            job_checks::Quoted(key.text), first->second));
    }
  }
  return lines;
}

// A map's own keys win over merged ones, and an earlier merged map wins over a later one.
std::vector<const Node*> WithMergedKeys(const Node& map) {
  KeyLines taken = DistinctKeys(map);
  std::vector<const Node*> entries;
  for (std::size_t i = 0; i < map.children.size(); i += 2) {
    const Node* key = map.children[i];
    const Node* value = map.children[i + 1];
    if (key->kind != Node::Kind::kPlain || key->text != "<<") {
      entries.insert(entries.end(), {key, value});
      continue;
    }
    for (const Node* other :
         value->kind == Node::Kind::kList ? value->children : std::vector{value}) {
      if (other->kind != Node::Kind::kMap) throw LineError(key->line, "`<<` merges only maps");
      for (std::size_t j = 0; j < other->children.size(); j += 2) {
        if (!taken.emplace(other->children[j]->text, 0).second) continue;
        entries.insert(entries.end(), {other->children[j], other->children[j + 1]});
      }
    }
  }
  return entries;
}

}  // namespace

const Node* Document::AddScalar(Node::Kind kind, std::string text, int line) {
  Node& node = nodes_.emplace_back(Node{.kind = kind, .line = line, .text = std::move(text)});
  node.expanded_bytes = kBytesPerNode + node.text.size();
  Charge(node.expanded_bytes, line);
  Attach(&node, line);
  return &node;
}

void Document::AddAlias(const Node* node, int line) {
  Charge(node->expanded_bytes, line);
  Attach(node, line);
}

void Document::Open(Node::Kind kind, int line) {
  RequireDepth(open_.size() + 1, line);
  Charge(kBytesPerNode, line);
  open_.push_back(&nodes_.emplace_back(
      Node{.kind = kind, .line = line, .height = 1, .expanded_bytes = kBytesPerNode}));
}

const Node* Document::Close() {
  Node* node = open_.back();
  open_.pop_back();
  if (node->kind == Node::Kind::kMap) node->children = WithMergedKeys(*node);
  Attach(node, node->line);
  return node;
}

void Document::Attach(const Node* node, int line) {
  if (open_.empty()) {
    root_ = node;
    return;
  }
  RequireDepth(open_.size() + node->height, line);
  Node& parent = *open_.back();
  parent.children.push_back(node);
  parent.height = std::max(parent.height, node->height + 1);
  parent.expanded_bytes += node->expanded_bytes;
}

void Document::Charge(std::size_t bytes, int line) {
  expanded_bytes_ += bytes;
  if (expanded_bytes_ <= kMaxExpandedBytes) return;
  throw LineError(
      line, fmt::format("with its aliases written out, the file is past the limit of "
                        "{} MiB or about {} million values",
                        kMaxExpandedBytes >> 20, kMaxExpandedBytes / kBytesPerNode / 1'000'000));
}

}  // namespace tunefleet::formats
