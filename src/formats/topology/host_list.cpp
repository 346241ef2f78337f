#include "formats/topology/host_list.hpp"

#include <algorithm>
#include <compare>
#include <format>
#include <utility>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "scenario/cluster.hpp"

namespace fabricast::formats {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::int64_t kMaxHostNumber = 999'999'999'999;

void validate_host_list_length(std::int64_t name_count, const Location& location) {
  if (name_count <= kMaxGpus) return;
  throw InputError(location, std::format("the list has more than {} names", format_integer(kMaxGpus)),
                   "check its ranges");
}

/// Expands "001-003,7" to 001, 002, 003 and 7.
std::vector<std::string> expand_number_ranges(std::string_view ranges, const Location& location) {
  std::vector<std::string> numbers;
  for (const std::string& range : split_trimmed(ranges, ',')) {
    const auto bounds = parse_integer_range(range, kMaxHostNumber);
    if (!bounds) {
      throw InputError(location, std::format("{} is not an ascending range of numbers", quote_token(range)),
                       "write, for example, gpu[001-016,020]");
    }
    const auto [low, high] = *bounds;
    validate_host_list_length(std::ssize(numbers) + high - low + 1, location);
    const std::size_t width = std::min(range.size(), range.find('-'));
    for (std::int64_t number = low; number <= high; ++number)
      numbers.push_back(std::format("{:0{}}", number, width));
  }
  return numbers;
}

struct NumberedName {
  std::string_view name_prefix;
  std::string_view suffix_digits;
  std::optional<std::int64_t> suffix_number;

  explicit NumberedName(std::string_view name)
      : name_prefix(name.substr(0, name.find_last_not_of(kDecimalDigits) + 1)),
        suffix_digits(name.substr(name_prefix.size())),
        suffix_number(parse_bounded_count(suffix_digits, kMaxHostNumber)) {}
};

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list, const Location& location) {
  std::vector<std::string> hosts;
  std::vector<std::string> names{""};
  while (true) {
    const std::size_t delimiter = std::min(list.size(), list.find_first_of("[], \t"));
    constexpr std::size_t kMaxNameLength = 255;
    if (names.front().size() + delimiter > kMaxNameLength)
      throw InputError(location, "a host name is longer than 255 characters", "put commas between the names");
    for (std::string& name : names) name += list.substr(0, delimiter);
    list.remove_prefix(delimiter);
    if (list.starts_with('[') || list.starts_with(']')) {
      const std::size_t close = list.find(']');
      const auto numbers = expand_number_ranges(list.substr(1, close == 0 ? 0 : close - 1), location);
      if (close == std::string_view::npos || numbers.empty())
        throw InputError(location, "a bracket is empty or unbalanced",
                         "write, for example, gpu[001-016,020]");
      validate_host_list_length(std::ssize(hosts) + std::ssize(names) * std::ssize(numbers), location);
      for (const std::string& stem : std::exchange(names, {})) {
        for (const std::string& number : numbers) names.push_back(stem + number);
      }
      list.remove_prefix(close + 1);
      continue;
    }
    if (!names.front().empty()) hosts.append_range(names);
    if (list.empty()) return hosts;
    names.assign(1, "");
    list.remove_prefix(1);
  }
}

std::string format_host_list(std::vector<std::string> names) {
  std::ranges::sort(names, is_natural_order_less);
  names.erase(std::ranges::unique(names).begin(), names.end());
  std::string list;
  for (std::size_t name_index = 0; name_index < names.size();) {
    const std::size_t start = name_index;
    const NumberedName first_name(names[start]);
    const auto has_same_prefix = [&](std::size_t index) {
      return first_name.suffix_number && index < names.size() && NumberedName(names[index]).suffix_number &&
             NumberedName(names[index]).name_prefix == first_name.name_prefix;
    };
    std::string ranges;
    while (has_same_prefix(name_index)) {
      const NumberedName low(names[name_index]);
      std::int64_t run_length = 1;
      while (has_same_prefix(name_index + run_length) &&
             NumberedName(names[name_index + run_length]).suffix_digits ==
                 std::format("{:0{}}", *low.suffix_number + run_length, low.suffix_digits.size()))
        ++run_length;
      name_index += run_length;
      ranges += std::format(",{}", low.suffix_digits);
      if (run_length > 1) ranges += std::format("-{}", NumberedName(names[name_index - 1]).suffix_digits);
    }
    name_index = std::max(name_index, start + 1);
    if (!list.empty()) list += ',';
    list += name_index == start + 1 ? names[start]
                                    : std::format("{}[{}]", first_name.name_prefix, ranges.substr(1));
  }
  return list;
}

bool is_natural_order_less(std::string_view a, std::string_view b) {
  const auto consume_number = [](std::string_view& text) {
    std::string_view digits = text.substr(0, text.find_first_not_of(kDecimalDigits));
    text.remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.size(), digits.find_first_not_of('0')));
    return std::pair(digits.size(), digits);
  };
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (kDecimalDigits.contains(left.substr(0, 1)) && kDecimalDigits.contains(right.substr(0, 1))) {
      if (const auto order = consume_number(left) <=> consume_number(right); std::is_neq(order))
        return std::is_lt(order);
    } else if (left.front() != right.front()) {
      return left.front() < right.front();
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() == right.empty() ? a < b : left.empty();
}

}  // namespace fabricast::formats
