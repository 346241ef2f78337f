#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "report/common/text_table.hpp"
#include "report/show/show_report.hpp"

namespace fabricast::report {
namespace {

std::string format_model_summary(const Model& model) {
  std::string text = std::format("{} parameters", format_integer(model.count_parameters()));
  if (model.experts > 0) {
    text += std::format(", of which a token uses {}: it is routed to {} of {} experts",
                        format_integer(model.count_active_parameters()), model.top_k, model.experts);
  }
  return format_paragraph(text + ".");
}

std::string escape_markdown_cell(std::string text) {
  for (std::size_t position = 0; (position = text.find_first_of("|*<", position)) != std::string::npos;
       position += 2)
    text.insert(position, "\\");
  return text;
}

}  // namespace

std::string format_text_report(const show::CatalogEntryDetails& result) {
  const config::EntryView& entry = result.entry;
  std::string text = format_paragraph(std::format(
      "{} {}{}{}", entry.kind, entry.name, entry.description.empty() ? "" : ": " + entry.description,
      entry.base.empty() ? "" : std::format(" (based on {})", entry.base)));
  if (result.model) text += format_model_summary(*result.model);

  std::vector<std::string> sources;
  std::vector<TextRow> rows;
  constexpr std::size_t kMaxCellLength = 28;
  std::string long_values;
  for (const config::EntryView::Row& row : entry.rows) {
    std::string provenance(row.provenance ? get_enum_name(*row.provenance) : "default");
    if (!row.source.empty()) {
      if (std::ranges::find(sources, row.source) == sources.end()) sources.push_back(row.source);
      provenance += std::format(" [{}]", std::ranges::find(sources, row.source) - sources.begin() + 1);
    }
    const bool is_long = row.value.size() > kMaxCellLength;
    if (is_long) long_values += format_paragraph(row.value, std::format("  {}: ", row.key));
    rows.push_back({row.key, is_long ? "(below)" : row.value, provenance, row.help});
  }
  text += "\n" + format_table(rows, "llll", "  ");
  if (!long_values.empty()) text += "\n" + long_values;
  if (!sources.empty()) text += "\n";
  for (std::size_t i = 0; i < sources.size(); ++i)
    text += format_paragraph(sources[i], std::format("  [{}] ", i + 1));
  return text;
}

std::string format_text_report(const std::vector<config::CatalogItem>& catalog) {
  std::string text;
  for (auto item = catalog.begin(); item != catalog.end();) {
    const std::string& kind = item->kind;
    std::vector<TextRow> rows;
    for (; item != catalog.end() && item->kind == kind; ++item)
      rows.push_back({item->name, item->description});
    text += kind + "\n" + format_table(rows, "ll", "  ") + "\n";
  }
  return text + "`fabricast show NAME` gives an entry's values with their sources.\n";
}

std::string format_reference_page(const std::vector<config::ReferenceSection>& sections) {
  std::string page =
      "# Reference\n\nEvery key of a scenario. `./dev docs` generates this page from the keys' declarations; "
      "[Scenarios](scenarios.md) explains units, `--set` and entries of your own.\n";
  for (const config::ReferenceSection& section : sections) {
    page +=
        std::format("\n## `{}`\n\n{}\n\n| Key | Type | Default | Range | Meaning |\n|---|---|---|---|---|\n",
                    section.heading, section.help);
    for (const config::KeyInfo& key : section.keys) {
      page += std::format("| `{}` | {} | {} | {} | {} |\n", key.name, key.type_name,
                          key.is_required ? "required" : key.default_text, key.range_text,
                          escape_markdown_cell(key.help));
    }
  }
  return page;
}

}  // namespace fabricast::report
