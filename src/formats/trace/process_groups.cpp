#include "formats/trace/process_groups.hpp"

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "scenario/cluster.hpp"

namespace fabricast::formats {

std::vector<int> parse_rank_list(std::string_view list) {
  list = trim_whitespace(list);
  if (!list.starts_with('[') || !list.ends_with(']')) return {};
  std::vector<int> ranks;
  bool has_ellipsis = false;
  for (const std::string& token : split_trimmed(list.substr(1, list.size() - 2), ',')) {
    if (token == "...") {
      has_ellipsis = true;
      continue;
    }
    const auto rank = parse_bounded_count(token, kMaxGpus - 1);
    if (!rank) return {};
    if (std::exchange(has_ellipsis, false)) {
      const int stride = ranks.size() < 2 ? 0 : ranks[1] - ranks[0];
      if (stride < 1 || ranks.back() != ranks[0] + stride * (std::ssize(ranks) - 1) ||
          (*rank - ranks.back()) % stride != 0) {
        return {};
      }
      while (ranks.back() + stride < *rank) ranks.push_back(ranks.back() + stride);
    }
    ranks.push_back(static_cast<int>(*rank));
  }
  return has_ellipsis ? std::vector<int>() : ranks;
}

std::vector<ProcessGroupRef> parse_process_group_table(const DocumentNode& list) {
  std::vector<ProcessGroupRef> table;
  for (const DocumentNode& entry : list.children) {
    ProcessGroupRef& group_ref = table.emplace_back();
    group_ref.group = {get_member_text(entry, "pg_name"), get_member_text(entry, "pg_desc")};
    group_ref.rank_count =
        static_cast<int>(find_member_count(entry, "pg_size", kMaxGpus)
                             .value_or(find_member_count(entry, "group_size", kMaxGpus).value_or(0)));
    const DocumentNode* ranks = entry.find_member("ranks");
    if (ranks == nullptr) continue;
    for (const DocumentNode& rank : ranks->children) {
      if (const auto number = parse_bounded_count(rank.value.to_string(), kMaxGpus - 1))
        group_ref.group.ranks.push_back(static_cast<int>(*number));
    }
  }
  return table;
}

std::optional<std::int64_t> find_member_count(const DocumentNode& table, std::string_view key,
                                              std::int64_t max_value) {
  return parse_bounded_count(get_member_text(table, key), max_value);
}

std::string get_member_text(const DocumentNode& table, std::string_view key) {
  const DocumentNode* member = table.find_member(key);
  return member != nullptr && member->has_kind(DocumentNode::Kind::Scalar) ? member->value.to_string() : "";
}

}  // namespace fabricast::formats
