// The points of a sweep: the Cartesian product of the values of its axes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/override.hpp"

namespace fabricast::config {

constexpr int kMaxSweepPoints = 100'000;

struct SweptKey {
  std::string key;
  /// Values in override syntax.
  std::vector<std::string> values;
  /// Numeric `values` in base units; empty unless every value is a number or a quantity.
  std::vector<double> numeric_values;
  int axis_index = 0;
};

/// The Cartesian product of the sweep axes. Point indices are in row-major order: the last axis changes
/// fastest.
class SweepGrid {
 public:
  /// Adds an axis from "key=values".
  void add_axis(std::string_view argument);
  /// Adds the key in `argument` ("key=values") to the last axis. Its value count must equal the length of
  /// that axis.
  void add_linked_key(std::string_view argument);

  const std::vector<SweptKey>& get_keys() const { return keys_; }
  int count_axes() const { return keys_.empty() ? 0 : keys_.back().axis_index + 1; }
  /// Returns the first key of `axis`, which add_axis() added.
  const SweptKey& get_primary_key(int axis) const;
  int get_axis_length(int axis) const { return static_cast<int>(get_primary_key(axis).values.size()); }
  /// Returns the steps of `axis` by ascending magnitude, or in input order if the values are not numeric.
  std::vector<int> get_ascending_steps(int axis) const;

  int size() const { return get_stride(-1); }
  /// Returns the difference in point index between adjacent steps of `axis`.
  int get_stride(int axis) const;
  int get_step_index(int point, int axis) const { return point / get_stride(axis) % get_axis_length(axis); }
  const std::string& get_value(int point, const SweptKey& key) const {
    return key.values[get_step_index(point, key.axis_index)];
  }

  std::vector<Override> make_overrides(int point) const;
  /// Returns text such as "cluster.gpus=64, network.loss=0", omitting the keys of `excluded_axes`.
  std::string format_point(int point, std::initializer_list<int> excluded_axes = {}) const;

 private:
  void add_key(std::string_view argument, int axis, const Location& location);

  std::vector<SweptKey> keys_;
};

/// Returns the override that sets `key` to `value`.
Override make_sweep_override(const SweptKey& key, const std::string& value);

}  // namespace fabricast::config
