// Writes a topology to the file and in the format that a NetworkExport specifies.
#pragma once

#include <fabricast/network_export.hpp>

#include "api/output_files.hpp"
#include "formats/topology/network_export.hpp"

namespace fabricast::api {

class ExportFile {
 public:
  using Formatter = std::string (*)(const design::NamedNetwork&, const Location&, Warnings&);

  /// Opens `request.file` if it is set. Throws InputError if the export format is unknown.
  ExportFile(const NetworkExport& request, OutputFiles& outputs);

  bool is_requested() const { return file_ != nullptr; }
  /// Returns false for Graphviz, a visualization format that cannot be imported as a topology.
  bool is_importable() const { return formatter_ != formats::format_graphviz_topology; }
  void write_network(const design::NamedNetwork& network, Warnings& warnings);

 private:
  formats::OutputFile* file_ = nullptr;
  Formatter formatter_ = nullptr;
};

}  // namespace fabricast::api
