#include "config/sweep_grid.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "base/strings.hpp"
#include "formats/text/value_list.hpp"

namespace fabricast::config {
namespace {

Location make_option_location(std::string_view option, std::string_view argument) {
  return {std::format("{} {}", refer_to_option(option), argument)};
}

}  // namespace

Override make_sweep_override(const SweptKey& key, const std::string& value) {
  return {key.key, value, make_option_location("vary", key.key)};
}

void SweepGrid::add_key(std::string_view argument, int axis, const Location& location) {
  const std::size_t equals_index = argument.find('=');
  if (equals_index == std::string_view::npos)
    throw InputError(location, "there is no '='",
                     "write section.key=values, such as network.oversubscription=1,2,4");
  SweptKey key{std::string(trim_whitespace(argument.substr(0, equals_index))),
               formats::expand_values(argument.substr(equals_index + 1), kMaxSweepPoints, location),
               {},
               axis};
  if (std::ranges::any_of(keys_, [&](const SweptKey& other) { return is_same_name(other.key, key.key); }))
    throw InputError(location, std::format("{} is varied twice", key.key), "put all its values in one list");
  // Validate the key once with a placeholder value, so that a key without a section is rejected here instead
  // of at every point.
  build_override_config(std::array{Override{key.key, "0", location}});
  for (const std::string& value : key.values) {
    if (const auto magnitude = formats::parse_magnitude(value)) key.numeric_values.push_back(*magnitude);
  }
  if (key.numeric_values.size() < key.values.size()) key.numeric_values.clear();
  keys_.push_back(std::move(key));
}

void SweepGrid::add_axis(std::string_view argument) {
  const std::int64_t previous_size = size();
  const Location location = make_option_location("vary", argument);
  add_key(argument, count_axes(), location);
  if (const std::int64_t point_count = previous_size * std::ssize(keys_.back().values);
      point_count > kMaxSweepPoints) {
    throw InputError(location,
                     std::format("the sweep has {} points; the limit is {}", format_integer(point_count),
                                 format_integer(kMaxSweepPoints)),
                     "use fewer values, then refine the range in which the result changes");
  }
}

void SweepGrid::add_linked_key(std::string_view argument) {
  const Location location = make_option_location("with", argument);
  const std::string vary_option = refer_to_option("vary");
  if (keys_.empty())
    throw InputError(location, std::format("no {} precedes it", vary_option),
                     std::format("put it after the {} that it is linked to", vary_option));
  const int axis = count_axes() - 1;
  add_key(argument, axis, location);
  if (const auto value_count = std::ssize(keys_.back().values); value_count != get_axis_length(axis)) {
    throw InputError(
        location,
        std::format("the key has {}, but {} has {}", format_count(value_count, "value"),
                    get_primary_key(axis).key, get_axis_length(axis)),
        std::format("list the same number of values, or use {} for every combination", vary_option));
  }
}

const SweptKey& SweepGrid::get_primary_key(int axis) const {
  return *std::ranges::find(keys_, axis, &SweptKey::axis_index);
}

std::vector<int> SweepGrid::get_ascending_steps(int axis) const {
  std::vector<int> steps(get_axis_length(axis));
  std::ranges::iota(steps, 0);
  if (const std::vector<double>& magnitudes = get_primary_key(axis).numeric_values; !magnitudes.empty())
    std::ranges::stable_sort(steps, {}, [&](int step) { return magnitudes[step]; });
  return steps;
}

int SweepGrid::get_stride(int axis) const {
  int point_count = 1;
  for (int later_axis = axis + 1; later_axis < count_axes(); ++later_axis)
    point_count *= get_axis_length(later_axis);
  return point_count;
}

std::vector<Override> SweepGrid::make_overrides(int point) const {
  std::vector<Override> settings;
  settings.reserve(keys_.size());
  for (const SweptKey& key : keys_) settings.push_back(make_sweep_override(key, get_value(point, key)));
  return settings;
}

std::string SweepGrid::format_point(int point, std::initializer_list<int> excluded_axes) const {
  std::string text;
  for (const SweptKey& key : keys_) {
    if (!std::ranges::contains(excluded_axes, key.axis_index))
      text += std::format("{}{}={}", text.empty() ? "" : ", ", key.key, get_value(point, key));
  }
  return text;
}

}  // namespace fabricast::config
