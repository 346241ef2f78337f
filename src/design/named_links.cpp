#include "design/named_links.hpp"

#include <algorithm>
#include <tuple>

namespace fabricast::design {
namespace {

NamedLink make_named_link(const network::Topology& topology, const engine::LinkTotals& totals) {
  const network::Link& link = topology.get_link(totals.link);
  return {totals, network::format_link_name(topology, totals.link), topology.get_node_name(link.from),
          topology.get_node_name(link.to)};
}

}  // namespace

std::vector<NamedLink> get_all_named_links(const network::Topology& topology,
                                           const engine::PacketTotals& totals) {
  std::vector<NamedLink> links;
  links.reserve(totals.links.size());
  for (const engine::LinkTotals& link : totals.links) links.push_back(make_named_link(topology, link));
  return links;
}

std::vector<NamedLink> select_top_links(const network::Topology& topology,
                                        const engine::PacketTotals& totals) {
  std::vector<NamedLink> links;
  const auto add_top_links = [&](int count, auto get_metric) {
    for (; count > 0; --count) {
      const engine::LinkTotals* top_link = nullptr;
      for (const engine::LinkTotals& link : totals.links) {
        if (get_metric(link) > get_metric(top_link != nullptr ? *top_link : engine::LinkTotals()) &&
            std::ranges::count(links, link.link, &NamedLink::link) == 0)
          top_link = &link;
      }
      if (top_link != nullptr) links.push_back(make_named_link(topology, *top_link));
    }
  };
  add_top_links(2, [](const engine::LinkTotals& link) {
    return link.drop_count + link.trim_count + link.link_retry_count;
  });
  add_top_links(2, [](const engine::LinkTotals& link) { return link.blocked_time; });
  add_top_links(2, [](const engine::LinkTotals& link) {
    return std::tuple(link.ecn_mark_count, link.mean_queue_depth);
  });
  add_top_links(2, [](const engine::LinkTotals& link) { return link.utilization; });
  return links;
}

}  // namespace fabricast::design
