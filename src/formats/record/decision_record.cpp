#include "formats/record/decision_record.hpp"

#include <nlohmann/json.hpp>

#include <format>
#include <fstream>

#include "base/strings.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast::formats {
namespace {

/// Version of the record's JSON schema. Each increment requires a migration in parse_decision_record(),
/// because old reports must remain readable.
constexpr int kRecordFormatVersion = 1;

bool is_html_file(const std::filesystem::path& path) {
  if (std::error_code ignored_error; !std::filesystem::is_regular_file(path, ignored_error)) return false;
  std::string start(256, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  // Skip a byte-order mark, whitespace and the zero bytes of UTF-16.
  const auto first =
      std::ranges::find_if(start, [](unsigned char byte) { return byte > ' ' && byte < 0x80; });
  return first != start.end() && *first == '<';
}

DecisionRecord parse_decision_record(const nlohmann::json& json) {
  DecisionRecord record;
  json.at("version").get_to(record.program_version);
  json.at("date").get_to(record.date);
  json.at("scenario").get_to(record.scenario.text);
  json.at("settings").get_to(record.scenario.overrides);
  for (const auto& [name, file] : json.at("files").items()) {
    FileSnapshot& file_snapshot = record.scenario.referenced_files[name];
    file_snapshot.path = file.at("path").get<std::string>();
    if (file.contains("text")) file_snapshot.text = file.at("text").get<std::string>();
  }
  json.at("fabrics").get_to(record.fabrics);
  if (json.contains("seeds")) record.seed_count = std::clamp(json.at("seeds").get<int>(), 1, 1000);
  json.at("seed").get_to(record.seed);
  json.at("engine").get_to(record.engine);
  json.at("verify").get_to(record.is_verification_enabled);
  json.at("choice").get_to(record.recommended_candidate);
  json.at("decisive").get_to(record.is_decisive);
  json.at("confidence").get_to(record.confidence);
  json.at("figures").get_to(record.metrics);
  return record;
}

}  // namespace

std::string format_record_json(const DecisionRecord& record) {
  nlohmann::json json{{"format", kRecordFormatVersion},
                      {"version", record.program_version},
                      {"date", record.date},
                      {"scenario", record.scenario.text},
                      {"files", nlohmann::json::object()},
                      {"fabrics", record.fabrics},
                      {"seed", record.seed},
                      {"engine", record.engine},
                      {"verify", record.is_verification_enabled},
                      {"choice", record.recommended_candidate},
                      {"decisive", record.is_decisive},
                      {"confidence", record.confidence},
                      {"figures", record.metrics}};
  json["settings"] = nlohmann::json::array();
  for (const auto& [key, value] : record.scenario.overrides)
    json["settings"].push_back(nlohmann::json::array({key, value}));
  if (record.seed_count) json["seeds"] = *record.seed_count;
  for (const auto& [name, file] : record.scenario.referenced_files) {
    json["files"][name]["path"] = file.path.string();
    if (file.text) json["files"][name]["text"] = *file.text;
  }
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::optional<DecisionRecord> read_decision_record(const std::filesystem::path& path) {
  if (!is_html_file(path)) return std::nullopt;
  const std::string page = read_text_file(path, "a report of `compare`", mebibytes(256));
  const std::string opening_tag = std::format("id=\"{}\">", kRecordElementId);
  const std::size_t tag_offset = page.find(opening_tag);
  if (tag_offset == std::string::npos) {
    throw InputError({path.string()}, "this HTML file has no embedded scenario",
                     std::format("provide a scenario in TOML, or a complete report from `compare {}`",
                                 refer_to_option("report")));
  }
  const std::string_view rest = std::string_view(page).substr(tag_offset + opening_tag.size());
  try {
    const auto json = nlohmann::json::parse(rest.substr(0, rest.find('<')));
    if (const int format = json.at("format").get<int>(); format > kRecordFormatVersion) {
      throw InputError({path.string()},
                       std::format("this report has format version {}, from a newer fabricast", format),
                       "upgrade fabricast");
    }
    return parse_decision_record(json);
  } catch (const nlohmann::json::exception&) {
    throw InputError({path.string()}, "the scenario embedded in this report is corrupt",
                     "use the unmodified report, or copy the scenario from it");
  }
}

}  // namespace fabricast::formats
