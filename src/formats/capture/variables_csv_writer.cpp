#include "formats/capture/variables_csv_writer.hpp"

#include <format>

#include "base/strings.hpp"

namespace fabricast::formats {

void VariablesCsvWriter::on_start(const network::Topology& topology) {
  topology_ = &topology;
  file_.write("time_s,from,to,queue_pair,variable,value\n");
}

void VariablesCsvWriter::on_value(const engine::TracedValue& value) {
  const std::string row =
      std::format("{:.12f},{},{},{},{},{}\n", to_seconds(value.time.get_elapsed()),
                  topology_->get_node_name(network::to_node_id(value.from)),
                  topology_->get_node_name(network::to_node_id(value.to)), value.queue_pair_number,
                  value.variable_name, format_shortest_decimal(value.value));
  file_.write(row);
  ++row_count_;
}

}  // namespace fabricast::formats
