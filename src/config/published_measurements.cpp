#include "config/published_measurements.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "config/catalog_files.hpp"
#include "config/schema.hpp"
#include "formats/text/text_file.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::config {
namespace {

/// Cell text that leaves a key at its default or marks a metric as unmeasured.
constexpr std::string_view kBlankCell = "-";

struct PublishedCell {
  std::string key;
  std::string value;
  Location location;
};
using PublishedRow = std::vector<PublishedCell>;

const PublishedCell* find_published_cell(const PublishedRow& row, std::string_view key) {
  const PublishedCell* last = nullptr;
  for (const PublishedCell& cell : row) {
    if (is_same_name(cell.key, key)) last = &cell;
  }
  return last;
}

const PublishedCell& get_required_cell(const PublishedRow& row, std::string_view key,
                                       const Location& location) {
  if (const PublishedCell* cell = find_published_cell(row, key)) return *cell;
  throw InputError(location, std::format("the row has no {}", key),
                   std::format("add a column {0}, or {0}=... to the keys", key));
}

void reject_unknown_members(const formats::DocumentNode& table, const std::vector<std::string>& known_names) {
  if (!table.has_kind(formats::DocumentNode::Kind::Table))
    throw InputError(table.get_location(), "this is not a table",
                     "start each table with a line such as [[runs]]");
  for (const formats::DocumentNode& member : table.children)
    get_name_index(member.key, known_names, "key", member.get_location());
}

std::string get_table_text(const formats::DocumentNode& table, std::string_view key) {
  const formats::DocumentNode* member = table.find_member(key);
  if (member == nullptr) return {};
  if (!member->has_kind(formats::DocumentNode::Kind::Scalar))
    throw InputError(member->get_location(), std::format("{} is not text", key), "put it in quotes");
  return member->value.to_string();
}

/// Splits the value of `key`, which may span lines, at whitespace.
std::vector<std::string> tokenize_table_member(const formats::DocumentNode& table, std::string_view key) {
  return std::ranges::to<std::vector<std::string>>(formats::split_tokens(get_table_text(table, key), "\n"));
}

PublishedRow parse_common_cells(const formats::DocumentNode& table) {
  PublishedRow cells;
  for (const std::string& token : tokenize_table_member(table, "keys")) {
    const Location& location = table.find_member("keys")->get_location();
    const auto equals_index = token.find('=');
    if (equals_index == std::string::npos)
      throw InputError(location, std::format("'{}' has no '='", token), "write key=value, without spaces");
    cells.push_back({token.substr(0, equals_index), token.substr(equals_index + 1), location});
  }
  return cells;
}

/// Returns each row prefixed by the common cells. If `table` has no rows, the common cells form a single row.
std::vector<PublishedRow> parse_published_rows(const formats::DocumentNode& table) {
  const PublishedRow common_cells = parse_common_cells(table);
  const formats::DocumentNode* node = table.find_member("rows");
  if (node == nullptr) return {common_cells};
  const std::string text = get_table_text(table, "rows");
  std::vector<PublishedRow> rows;
  formats::TokenList columns;
  Location location = node->get_location();
  for (std::string_view remainder = text; !remainder.empty();) {
    ++location.line;
    const std::string_view line = formats::consume_line(remainder);
    const formats::TokenList tokens = formats::split_tokens(line.substr(0, line.find('#')));
    if (tokens.empty()) continue;
    if (columns.empty()) {
      columns = tokens;
      continue;
    }
    if (tokens.size() != columns.size()) {
      throw InputError(
          location,
          std::format("this row has {}, but the table has {}", format_count(std::ssize(tokens), "cell"),
                      format_count(std::ssize(columns), "heading")),
          "write - for an empty cell, and no spaces inside a cell");
    }
    PublishedRow& row = rows.emplace_back(common_cells);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i] != kBlankCell) row.push_back({std::string(columns[i]), std::string(tokens[i]), location});
    }
  }
  if (rows.empty())
    throw InputError(node->get_location(), "there are no rows",
                     "write a line of headings, and a line for each row");
  return rows;
}

double parse_positive_cell(const PublishedCell& cell) {
  return detail::Codec<double>::read({cell.value, cell.location}, cell.key, {1e-6, 1e12});
}

double parse_measured_value(MetricKind metric, const PublishedCell& cell) {
  if (!is_duration_metric(metric)) return parse_positive_cell(cell);
  return to_seconds(
      detail::Codec<Duration>::read({cell.value, cell.location}, cell.key, {Duration(1), seconds(1e6)}));
}

/// Prefixes an unqualified `key` with "cluster." if [cluster] declares it, otherwise with "job.".
std::string qualify_published_key(const std::string& key) {
  if (key.contains('.')) return key.starts_with("model.") ? "job." + key : key;
  return (get_schema(typeid(Cluster)).has_key(key) || get_schema(typeid(Server)).has_key(key) ? "cluster."
                                                                                              : "job.") +
         key;
}

/// Parses the measurements of a size sweep. `sizes` lists the message sizes, or gives the first size and a
/// factor, as in "4KiB x2".
std::vector<PublishedMeasurement> parse_size_sweep(const formats::DocumentNode& table) {
  const std::vector<std::string> sizes = tokenize_table_member(table, "sizes");
  const std::vector<std::string> times = tokenize_table_member(table, "times_us");
  if (sizes.empty() && times.empty()) return {};
  const bool is_geometric = sizes.size() == 2 && sizes[1].starts_with('x');
  if (times.empty() || (!is_geometric && sizes.size() != times.size())) {
    throw InputError(
        table.get_location(),
        std::format("sizes and times_us do not match: {} and {}", format_count(std::ssize(sizes), "size"),
                    format_count(std::ssize(times), "time")),
        "list one size for each of times_us, or the first size and a factor, as in sizes = \"4KiB x2\"");
  }
  const Location& location = table.find_member("sizes")->get_location();
  const int factor =
      is_geometric ? detail::Codec<int>::read({sizes[1].substr(1), location}, "the factor", {2, 1024}) : 0;
  std::vector<PublishedMeasurement> measurements;
  for (const std::string& time : times) {
    const Bytes size = is_geometric && !measurements.empty()
                           ? *measurements.back().message_size * factor
                           : parse_benchmark_size(sizes[measurements.size()], "size", location);
    if (size < Bytes(1) || size > kMaxMessageSize)
      throw InputError(location, std::format("a size of {} is out of range", format_binary_size(size)),
                       std::format("use sizes from 1 B to {}", format_binary_size(kMaxMessageSize)));
    measurements.push_back(
        {MetricKind::Time, size,
         parse_positive_cell({"times_us", time, table.find_member("times_us")->get_location()}) * 1e-6});
  }
  return measurements;
}

class PublishedReader {
 public:
  PublishedGroup read_group(const formats::DocumentNode& file) {
    reject_unknown_members(file, {"group", "source", "noise", "runs", "pairs", "constants"});
    group_.name = get_table_text(file, "group");
    collect_citations(file, group_.citations);
    for (const formats::DocumentNode& table : get_tables(file, "runs")) read_runs(table);
    for (const formats::DocumentNode& table : get_tables(file, "pairs")) read_pairs(table);
    for (const formats::DocumentNode& table : get_tables(file, "constants")) read_fit_parameters(table);
    for (const formats::DocumentNode& set : get_tables(file, "noise"))
      group_.noise_by_error_set[set.key] = detail::Codec<double>::read(set.value, "noise", {1e-4, 10});
    return std::move(group_);
  }

 private:
  static std::span<const formats::DocumentNode> get_tables(const formats::DocumentNode& file,
                                                           std::string_view key) {
    const formats::DocumentNode* list = file.find_member(key);
    return list == nullptr ? std::span<const formats::DocumentNode>() : list->children;
  }

  MeasurementAttribution read_attribution(const formats::DocumentNode& table) const {
    MeasurementAttribution attribution{get_table_text(table, "set"), get_table_text(table, "source")};
    if (const formats::DocumentNode* is_fitted = table.find_member("fitted"))
      attribution.is_fitted = detail::Codec<bool>::read(is_fitted->value, "fitted", {});
    if (!group_.citations.contains(attribution.source)) {
      throw InputError(table.get_location(), std::format("the source '{}' is not cited", attribution.source),
                       R"(give source = "KEY" here, and KEY = "citation" under [source])");
    }
    return attribution;
  }

  void read_runs(const formats::DocumentNode& table) {
    reject_unknown_members(table, {"set", "source", "fitted", "keys", "rows", "sizes", "times_us"});
    for (const PublishedRow& row : parse_published_rows(table)) {
      const Location location = row.empty() ? table.get_location() : row.back().location;
      PublishedRun run{get_required_cell(row, "name", location).value,   location, read_attribution(table),
                       get_required_cell(row, "fabric", location).value, {},       parse_size_sweep(table)};
      if (!run.measurements.empty()) {
        run.overrides.push_back({"job.kind", "collective", location});
        run.overrides.push_back({"job.size", format_exact(*run.measurements.back().message_size), location});
      }
      for (const PublishedCell& cell : row) add_cell(run, cell);
      if (run.measurements.empty() && !run.attribution.error_set.empty())
        throw InputError(location, std::format("{} has no measured value", run.name),
                         "add a column such as time");
      if (run.measurements.empty()) run.measurements.emplace_back();
      if (std::ranges::contains(group_.runs, run.name, &PublishedRun::name))
        throw InputError(location, std::format("another run is named {}", run.name), "make each name unique");
      group_.runs.push_back(std::move(run));
    }
  }

  static void add_cell(PublishedRun& run, const PublishedCell& cell) {
    if (is_same_name(cell.key, "name") || is_same_name(cell.key, "fabric")) return;
    const auto names = get_enum_names(MetricKind{});
    const auto* metric_name =
        std::ranges::find_if(names, [&](std::string_view name) { return is_same_name(name, cell.key); });
    if (metric_name == names.end())
      return run.overrides.push_back({qualify_published_key(cell.key), cell.value, cell.location});
    const auto metric = static_cast<MetricKind>(metric_name - names.begin());
    run.measurements.push_back({metric, {}, parse_measured_value(metric, cell)});
  }

  std::size_t get_run_index(const PublishedCell& cell) const {
    std::vector<std::string> names;
    for (const PublishedRun& run : group_.runs) {
      if (run.name == cell.value) return names.size();
      names.push_back(run.name);
    }
    throw InputError(cell.location, std::format("there is no run '{}'", cell.value),
                     format_suggestion(cell.value, names));
  }

  void read_pairs(const formats::DocumentNode& table) {
    reject_unknown_members(table, {"set", "source", "fitted", "keys", "rows"});
    for (const PublishedRow& row : parse_published_rows(table)) {
      const Location location = row.empty() ? table.get_location() : row.back().location;
      PublishedPair pair{get_required_cell(row, "name", location).value, read_attribution(table),
                         get_run_index(get_required_cell(row, "over", location)),
                         get_run_index(get_required_cell(row, "under", location))};
      const auto& numerator = group_.runs[pair.numerator_index].measurements.front().measured_value;
      const auto& denominator = group_.runs[pair.denominator_index].measurements.front().measured_value;
      const bool is_derived = numerator && denominator && find_published_cell(row, "ratio") == nullptr;
      pair.measured_ratio = is_derived ? *numerator / *denominator
                                       : parse_positive_cell(get_required_cell(row, "ratio", location));
      group_.pairs.push_back(std::move(pair));
    }
  }

  void read_fit_parameters(const formats::DocumentNode& table) {
    reject_unknown_members(table, {"keys", "rows"});
    for (const PublishedRow& row : parse_published_rows(table)) {
      const Location location = row.empty() ? table.get_location() : row.back().location;
      group_.fit_parameters.push_back({get_required_cell(row, "constant", location).value,
                                       {get_required_cell(row, "prior", location).value, location},
                                       parse_positive_cell(get_required_cell(row, "spread", location))});
    }
  }

  PublishedGroup group_;
};

}  // namespace

bool is_duration_metric(MetricKind metric) {
  return metric != MetricKind::PromptRate && metric != MetricKind::OutputRate;
}

PublishedGroup parse_published_group(std::string_view text, const std::string& file) {
  PublishedGroup group = PublishedReader().read_group(formats::parse_toml(text, file));
  if (group.name.empty()) group.name = std::filesystem::path(file).stem().string();
  const auto has_error_set = [](const auto& item) { return !item.attribution.error_set.empty(); };
  if (std::ranges::none_of(group.runs, has_error_set) && std::ranges::none_of(group.pairs, has_error_set))
    throw InputError({file}, "no run belongs to a set",
                     "add [[runs]] with set = \"NAME\", as docs/models/accuracy.md shows");
  return group;
}

std::vector<PublishedGroup> load_published_groups(std::span<const std::string> names) {
  std::vector<PublishedGroup> builtin_groups;
  std::vector<std::string> known_names;
  for (const CatalogFile& file : get_published_files())
    known_names.push_back(
        builtin_groups.emplace_back(parse_published_group(file.text, std::string(file.name))).name);
  if (names.empty()) return builtin_groups;

  std::vector<PublishedGroup> groups;
  for (const std::string& name : names) {
    const bool is_path = name.find_first_of("./") != std::string::npos;
    groups.push_back(is_path ? parse_published_group(
                                   formats::read_text_file(name, "measured runs in TOML", mebibytes(4)), name)
                             : builtin_groups[get_name_index(name, known_names, "group", {"validate"})]);
  }
  return groups;
}

}  // namespace fabricast::config
