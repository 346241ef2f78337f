// Text and JSON output of `show`.
#pragma once

#include <string>
#include <vector>

#include "analysis/show/show.hpp"

namespace fabricast::report {

std::string format_text_report(const show::CatalogEntryDetails& result);
std::string format_json_report(const show::CatalogEntryDetails& result, const Warnings& warnings);

std::string format_text_report(const show::TopologySummary& summary);
std::string format_json_report(const show::TopologySummary& summary, const Warnings& warnings);

std::string format_text_report(const show::ForwardingTableSummary& summary);
std::string format_json_report(const show::ForwardingTableSummary& summary, const Warnings& warnings);

std::string format_text_report(const show::FlowFileSummary& summary);
std::string format_json_report(const show::FlowFileSummary& summary, const Warnings& warnings);

std::string format_text_report(const std::vector<config::CatalogItem>& catalog);
std::string format_json_report(const std::vector<config::CatalogItem>& catalog, const Warnings& warnings);

/// Generates the contents of docs/reference/keys.md.
std::string format_reference_page(const std::vector<config::ReferenceSection>& sections);

}  // namespace fabricast::report
