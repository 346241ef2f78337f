#include "design/cabling_plan.hpp"

#include <format>

#include "base/option_reference.hpp"
#include "design/installation.hpp"
#include "design/named_network.hpp"

namespace fabricast::design {
namespace {

class PlannedLinkEnumerator {
 public:
  PlannedLinkEnumerator(const Scenario& scenario, const Fabric& fabric, const NetworkDesign& design)
      : design_(design),
        installation_(scenario, fabric, design),
        named_network_(make_named_network(scenario, fabric, design)),
        port_locations_(installation_.cable_plan.compute_port_locations()) {}

  void visit_links(const std::function<void(const PlannedLink&)>& visit) const {
    const network::Topology& plane = installation_.plane;
    for (int plane_index = 0; plane_index < get_plane_count(); ++plane_index) {
      for (int index = 0; index < plane.get_links().size(); ++index) {
        const network::LinkId link_id(index);
        const network::Link& link = plane.get_link(link_id);
        if (std::pair(plane.get_node(link.from).tier, link.from) >
            std::pair(plane.get_node(link.to).tier, link.to))
          continue;
        visit(make_planned_link(
            plane.is_nic(link.from)
                ? make_nic_end(link.from, plane_index)
                : make_switch_end(link.from, port_locations_.by_link[link_id], plane_index),
            make_switch_end(link.to, port_locations_.by_link[link.reverse], plane_index),
            installation_.cable_plan.get_link_parts(link_id), installation_.cable_plan.get_length(link_id),
            installation_.cable_plan.get_rate(link_id)));
      }
      int port = 0;
      for (const network::CablePlan::ManagementLink& link : port_locations_.management_links) {
        const PlannedCableEnd leaf = make_switch_end(link.leaf, link.location, plane_index);
        const PlannedCableEnd appliance{"management",
                                        std::format("mlx5_{}", port++ * get_plane_count() + plane_index),
                                        leaf.row_number, leaf.rack_number};
        visit(make_planned_link(appliance, leaf, link.link_parts,
                                installation_.rack_layout.get_config().plant.intra_rack_cable_length,
                                design_.get_port_rate()));
      }
    }
  }

 private:
  int get_plane_count() const { return installation_.rack_layout.get_config().plane_count; }

  PlannedCableEnd make_cable_end(int rack, std::string device, std::string port) const {
    const int racks_per_row = installation_.rack_layout.get_racks_per_row();
    return {std::move(device), std::move(port), rack / racks_per_row + 1, rack + 1};
  }

  /// Maps a NIC node of one plane back to its server and NIC port: the inverse of the mapping in planes.hpp.
  PlannedCableEnd make_nic_end(network::NodeId plane_node, int plane_index) const {
    const int port_count = design_.get_nic_port_count();
    const std::int64_t global_port_index =
        std::int64_t{plane_node.get_index()} * get_plane_count() + plane_index;
    const std::int64_t nic = global_port_index / port_count;
    const std::string& server = named_network_.server_names[nic];
    return make_cable_end(installation_.rack_layout.get_rack_index(plane_node),
                          server.empty() ? installation_.plane.get_node_name(plane_node) : server,
                          named_network_.nic_labels[nic] +
                              (port_count > 1 ? std::format("/{}", global_port_index % port_count + 1) : ""));
  }

  PlannedCableEnd make_switch_end(network::NodeId id, network::PortLocation port_location,
                                  int plane_index) const {
    const std::string prefix =
        get_plane_count() > 1 ? std::format("{}{}-", design_.rail_count > 1 ? "rail" : "plane", plane_index)
                              : "";
    return make_cable_end(installation_.rack_layout.get_rack_index(id, plane_index),
                          prefix + installation_.plane.get_node_name(id),
                          port_location.port_number > 0
                              ? std::format("port{}/{}", port_location.cage_number, port_location.port_number)
                              : std::format("port{}", port_location.cage_number));
  }

  static PlannedLink make_planned_link(PlannedCableEnd lower, PlannedCableEnd upper,
                                       const network::LinkParts& link_parts, Length length, Rate rate) {
    if (!link_parts.is_cable()) {
      lower.module_name = link_parts.far_pluggable.part->name;
      upper.module_name = link_parts.near_pluggable.part->name;
    }
    return {std::move(lower),
            std::move(upper),
            rate,
            link_parts.medium,
            length,
            (link_parts.is_cable() ? link_parts.near_pluggable.part : link_parts.fibre)->name};
  }

  const NetworkDesign& design_;
  Installation installation_;
  NamedNetwork named_network_;
  network::CablePlan::PortLocations port_locations_;
};

}  // namespace

void visit_planned_links(const Scenario& scenario, const Fabric& fabric, const DesignResult& design,
                         const Location& location, const std::function<void(const PlannedLink&)>& visit) {
  if (!design.rack_summary) {
    throw InputError(
        location,
        design.network.is_circuit_switched()
            ? "an OCS torus has no fixed cable list: the circuit switches connect the cubes for each job"
            : "there are no cables to list",
        std::format("omit this option; {} lists the parts to buy", refer_to_option("parts")));
  }
  PlannedLinkEnumerator(scenario, fabric, design.network).visit_links(visit);
}

}  // namespace fabricast::design
