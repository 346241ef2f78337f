#include "report/sweep/sweep_journal.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <fstream>
#include <set>

#include "base/strings.hpp"
#include "formats/text/text_file.hpp"
#include "report/sweep/point_json.hpp"

namespace fabricast::report {
namespace {

constexpr int kJournalFormatVersion = 1;
constexpr std::string_view kJournalPrefix = R"({"fabricast_journal":)";
constexpr const char* kNewJournalHint = "name another journal, or delete this one to start again";

/// Returns `identity.settings` keyed by command-line flag, so that the journal is identical for every front
/// end.
std::map<std::string, std::string> make_journal_settings(const sweep::SweepIdentity& identity) {
  const auto format_flag = [](std::string_view name) {
    std::string flag = std::format("--{}", name);
    std::ranges::replace(flag, '_', '-');
    return flag;
  };
  std::map<std::string, std::string> settings;
  for (const auto& [name, value] : identity.settings)
    settings[substitute_option_placeholders(name, format_flag)] = value;
  return settings;
}

}  // namespace

struct SweepJournal::Contents {
  sweep::SweepIdentity identity;
  /// Identities of the points that were computed with a different model digest.
  std::set<std::string> outdated_points;
  /// True if at least one point has an outcome other than an input error.
  bool has_results = false;
  /// File offset of the end of the last complete line.
  std::int64_t valid_byte_count = 0;
  std::vector<int> corrupt_line_numbers;
};

SweepJournal::SweepJournal(std::filesystem::path path, const sweep::SweepIdentity& identity,
                           std::string_view model_digest, std::span<const std::filesystem::path> inputs,
                           Warnings& warnings)
    : path_(std::move(path)),
      portable_paths_(inputs, std::nullopt),
      model_digest_suffix_(std::format(R"(,"model":"{}"}})", model_digest)) {
  open_and_lock_file();
  Contents contents = read_contents();
  // If there are no corrupt lines and every point failed with an input error, reset the journal without
  // calling validate_identity().
  if (contents.corrupt_line_numbers.empty() && !contents.has_results) {
    contents = {};
    points_.clear();
  } else {
    validate_identity(contents, identity);
  }
  std::erase_if(contents.outdated_points, [&](const std::string& point) { return points_.contains(point); });
  if (!contents.outdated_points.empty()) {
    warnings.add(
        {path_.string()},
        std::format("it has {} from another version of the models or the catalog. The journal keeps those "
                    "results without using them; this sweep recomputes any that it needs",
                    format_count(std::ssize(contents.outdated_points), "point")));
  }
  for (const int line : contents.corrupt_line_numbers)
    warnings.add({path_.string(), line}, "this line is damaged and is skipped");

  if (ftruncate(fileno(file_.get()), contents.valid_byte_count) != 0) throw_write_error();
  if (contents.valid_byte_count == 0)
    append_line(format_json_line({{"fabricast_journal", kJournalFormatVersion},
                                  {"settings", make_journal_settings(identity)},
                                  {"build", model_digest}}));
  for (const auto& [name, digest] : identity.file_digests) {
    if (!contents.identity.file_digests.contains(name))
      append_line(format_json_line({{"file", name}, {"digest", digest}}));
  }
}

void SweepJournal::open_and_lock_file() {
  if (std::error_code ignored; path_ == "-" || is_other(path_, ignored))
    throw InputError({path_.string()}, "a journal must be a regular file", "name one such as sweep.jsonl");
  file_.reset(std::fopen(path_.c_str(), "abe"));
  if (!file_) throw_write_error();
  // Some cluster file systems do not support flock(); the sweep then continues without a lock.
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError({path_.string()}, "another sweep is writing to it",
                     "wait for that, or name another journal");
}

SweepJournal::Contents SweepJournal::read_contents() {
  Contents contents;
  std::ifstream file(path_, std::ios::binary);
  std::string line(kJournalPrefix.size() + 3, '\0');
  line.resize(file.read(line.data(), std::ssize(line)).gcount());
  line = formats::strip_utf8_bom(line);
  if (!file.is_open() || (!line.starts_with(kJournalPrefix) && !kJournalPrefix.starts_with(line)))
    throw InputError({path_.string()}, "this is not the journal of a sweep",
                     "name a new file, such as sweep.jsonl");
  file.clear();
  file.seekg(0);

  // A final line without a newline is a partial write, and is excluded so that the constructor truncates it.
  for (int line_number = 1; std::getline(file, line) && !file.eof(); ++line_number) {
    contents.valid_byte_count += std::ssize(line) + 1;
    const std::string record = portable_paths_.to_absolute(trim_whitespace(line), escape_json);
    if (record.empty()) continue;
    try {
      line_number == 1 ? read_header(record, contents) : read_line(record, contents);
    } catch (const Json::exception&) {
      if (line_number == 1)
        throw InputError({path_.string(), 1}, "the first line is damaged", kNewJournalHint);
      contents.corrupt_line_numbers.push_back(line_number);
    }
  }
  return contents;
}

void SweepJournal::read_header(std::string_view line, Contents& contents) const {
  const Json json = Json::parse(line);
  if (const Json& format = json.at("fabricast_journal"); format != kJournalFormatVersion) {
    throw InputError({path_.string(), 1},
                     std::format("it has format {}, and this version reads format {}", format.dump(),
                                 kJournalFormatVersion),
                     std::format("use the version that wrote it; or {}", kNewJournalHint));
  }
  json.at("settings").get_to(contents.identity.settings);
  // Release 0.1.0 stored the model version in the header settings instead of in each point record; ignore
  // those keys.
  contents.identity.settings.erase("the version");
  contents.identity.settings.erase("the catalog's contents");
}

void SweepJournal::read_line(const std::string& line, Contents& contents) {
  const Json json = Json::parse(line);
  if (!json.contains("values")) {
    contents.identity.file_digests[json.at("file")] = json.at("digest");
    return;
  }
  const std::string identity = format_json_line(json.at("values"));
  const Json& error = json.at("error");
  const bool has_result = error.is_null() || error.at("kind") != "input";
  if (line.ends_with(model_digest_suffix_)) {
    sweep::SweepPoint point = read_point_json(json);
    point.record = line.substr(0, line.size() - model_digest_suffix_.size()) + '}';
    points_[identity] = std::move(point);
  } else if (has_result) {
    // Record only the `identity` of an outdated point, without read_point_json(), so that records from any
    // release are accepted.
    contents.outdated_points.insert(identity);
  }
  contents.has_results = contents.has_results || has_result;
}

void SweepJournal::validate_identity(const Contents& contents, const sweep::SweepIdentity& identity) const {
  std::vector<std::string> changes;
  // Round-trip the settings through JSON, like the recorded ones, so that invalid UTF-8 is replaced
  // identically in both.
  auto current_settings = Json::parse(format_json_line(make_journal_settings(identity)))
                              .get<std::map<std::string, std::string>>();
  auto recorded_settings = contents.identity.settings;
  for (const auto& [name, value] : recorded_settings) current_settings.try_emplace(name);
  for (const auto& [name, value] : current_settings) {
    if (recorded_settings[name] == value) continue;
    changes.push_back(
        name.ends_with("contents")
            ? std::format("{} have changed", name)
            : std::format("{} was {} and is {}", name,
                          recorded_settings[name].empty() ? "not given" : recorded_settings[name],
                          value.empty() ? "not given" : value));
  }
  for (const auto& [name, digest] : identity.file_digests) {
    if (const auto recorded = contents.identity.file_digests.find(name);
        recorded != contents.identity.file_digests.end() && recorded->second != digest)
      changes.push_back(name + " has changed");
  }
  if (changes.empty()) return;
  throw InputError({path_.string()}, "its points are those of another sweep: " + join_list(changes, "and"),
                   std::format("undo that to resume; or {}", kNewJournalHint));
}

void SweepJournal::append_record(std::string_view record) {
  append_line(std::string(record.substr(0, record.size() - 1)) + model_digest_suffix_);
}

void SweepJournal::append_line(std::string_view json) {
  const std::string line = portable_paths_.to_relative(json, escape_json);
  std::FILE* file = file_.get();
  if (std::fwrite(line.data(), 1, line.size(), file) != line.size() || std::fputc('\n', file) == EOF ||
      std::fflush(file) != 0 || (fsync(fileno(file)) != 0 && errno != EINVAL))
    throw_write_error();
}

void SweepJournal::throw_write_error() const {
  throw InputError({refer_to_option("journal")},
                   std::format("cannot write {}: {}", path_.string(), std::generic_category().message(errno)),
                   "name a file in an existing, writable directory with free space");
}

}  // namespace fabricast::report
