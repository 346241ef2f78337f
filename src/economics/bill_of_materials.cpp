#include "economics/bill_of_materials.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace fabricast::economics {
namespace {

BillLine make_bill_line(const Part& part, std::int64_t quantity) {
  const auto is_assumed = [&](std::string_view key) {
    return part.origins.has_provenance(key, Provenance::Assumed);
  };
  BillLine line{.part_name = part.name,
                .description = part.description,
                .kind = part.kind,
                .quantity = quantity,
                .unit_price = {part.price, part.price_high.value_or(part.price)},
                .unit_power = part.power,
                .is_price_assumed = is_assumed("price") || is_assumed("price_high"),
                .is_power_assumed = is_assumed("power") && part.power > Watts(0),
                .is_yearly = part.pricing.is_yearly,
                .price_group = part.pricing.price_group};
  const Origin* origin =
      part.origins.find_origin(is_assumed("price_high") && !is_assumed("price") ? "price_high" : "price");
  if (origin != nullptr) {
    line.price_provenance = origin->provenance;
    line.price_source = origin->source.empty() ? origin->location.to_string() : origin->source;
  }
  // The catalog's price date does not apply to a user-specified price.
  if (!part.origins.is_user_specified("price") || part.origins.is_user_specified("price_date"))
    line.price_date = part.pricing.price_date;
  return line;
}

void set_ordering_options(BillLine& line, const Part& part, const network::PartQuantities& quantities) {
  const ConnectorSpec& connector = part.connector;
  const Part& switch_part = *quantities.switch_part;
  if (connector.protocols.size() > 1 && !connector.dual_protocol && !switch_part.connector.protocols.empty())
    line.protocol_coding = switch_part.connector.protocols.front();
  if (part.kind == PartKind::Switch || part.kind == PartKind::Nic) return;
  line.form_factor = network::find_common_form_factor(
      connector.form_factors, part.kind == PartKind::NicOptic ? *quantities.nic_part : switch_part);
  if (quantities.nic_part == nullptr || line.form_factor.empty()) return;
  if (const std::string leg_form_factor =
          network::find_common_form_factor(connector.leg_form_factors, *quantities.nic_part);
      !leg_form_factor.empty())
    line.form_factor += " to " + leg_form_factor;
}

void add_service_lines(BillOfMaterials& bill, const Fabric& fabric,
                       const network::PartQuantities& quantities) {
  const auto is_needed_by = [](const Part& service, const Part* device) {
    return device != nullptr &&
           std::ranges::any_of(device->pricing.required_services,
                               [&](const std::string& name) { return is_same_name(name, service.name); });
  };
  for (const Part* part : fabric.get_all_parts()) {
    if (!part->is_service() || quantities.nic_count < part->pricing.min_nic_count) continue;
    const bool is_required = std::ranges::count(fabric.parts, part->name, &Part::name) > 0 ||
                             is_needed_by(*part, quantities.switch_part) ||
                             is_needed_by(*part, quantities.nic_part);
    const PricingUnit pricing_unit = part->pricing.pricing_unit;
    const std::int64_t count =
        part->pricing.quantity_per_unit *
        (pricing_unit == PricingUnit::Fabric
             ? 1
             : (pricing_unit == PricingUnit::Switch ? quantities.switch_count : quantities.nic_count));
    if (is_required && count > 0 && std::ranges::count(bill.lines, part->name, &BillLine::part_name) == 0)
      bill.lines.push_back(make_bill_line(*part, count));
  }
}

template <class Sum, class Term>
Sum sum_bill_lines(const BillOfMaterials& bill, Term term) {
  Sum sum{};
  for (const BillLine& line : bill.lines) sum += term(line);
  return sum;
}

Usd sum_bill_fees(const BillOfMaterials& bill, auto is_included) {
  Usd sum;
  for (const Fee& fee : bill.fees) sum += is_included(fee) ? fee.amount : Usd();
  return sum;
}

Usd sum_one_time_line_prices(const BillOfMaterials& bill, const PriceSample& sample) {
  return sum_bill_lines<Usd>(
      bill, [&](const BillLine& line) { return line.is_yearly ? Usd() : line.compute_price(sample); });
}

}  // namespace

BillCategory to_bill_category(PartKind kind) {
  switch (kind) {
    case PartKind::Switch:
      return BillCategory::Switches;
    case PartKind::Nic:
      return BillCategory::Nics;
    case PartKind::SwitchOptic:
    case PartKind::NicOptic:
      return BillCategory::Optics;
    case PartKind::Fibre:
      return BillCategory::Fibre;
    case PartKind::Dac:
    case PartKind::Acc:
    case PartKind::Aec:
    case PartKind::Aoc:
      return BillCategory::Cables;
    case PartKind::Manager:
      return BillCategory::Management;
    case PartKind::Licence:
      return BillCategory::Licences;
  }
  throw_invariant_violation("a kind of part has no category");
}

Usd BillOfMaterials::compute_price(const PriceSample& sample) const {
  return sum_one_time_line_prices(*this, sample) +
         sum_bill_fees(*this, [](const Fee& fee) { return !fee.is_yearly; });
}

Usd BillOfMaterials::compute_price(const PriceSample& sample, BillCategory category) const {
  const auto get_line_price = [&](const BillLine& line) {
    return line.is_yearly || line.get_category() != category ? Usd() : line.compute_price(sample);
  };
  return sum_bill_lines<Usd>(*this, get_line_price) + sum_bill_fees(*this, [&](const Fee& fee) {
           return !fee.is_yearly && fee.item == to_quote_item(category);
         });
}

Usd BillOfMaterials::compute_capex_without_support(const PriceSample& sample) const {
  // If `is_support_quoted` is set and `has_quote` is not, the quoted support covers all parts, so the result
  // is zero.
  if (is_support_quoted) return has_quote ? sum_one_time_line_prices(*this, sample) : Usd();
  return compute_price(sample) - sum_bill_fees(*this, [](const Fee& fee) {
           return !fee.is_yearly && fee.item == QuoteItem::Services && fee.amount > Usd();
         });
}

Usd BillOfMaterials::compute_yearly_fees(const PriceSample& sample) const {
  return sum_bill_lines<Usd>(
             *this,
             [&](const BillLine& line) { return line.is_yearly ? line.compute_price(sample) : Usd(); }) +
         sum_bill_fees(*this, [](const Fee& fee) { return fee.is_yearly; });
}

void BillOfMaterials::scale_purchase_prices(double factor) {
  for (BillLine& line : lines) {
    if (!line.is_yearly) line.unit_price = {line.unit_price.low * factor, line.unit_price.high * factor};
  }
  if (!rent_per_gpu_hour) scale_quoted_amounts(factor);
}

Usd BillOfMaterials::get_quoted_amount() const {
  return rent_per_gpu_hour.value_or(sum_bill_fees(*this, [](const Fee& fee) { return !fee.is_yearly; }));
}

void BillOfMaterials::scale_quoted_amounts(double factor) {
  if (rent_per_gpu_hour) rent_per_gpu_hour = *rent_per_gpu_hour * factor;
  for (Fee& fee : fees) fee.amount = fee.is_yearly ? fee.amount : fee.amount * factor;
}

Watts BillOfMaterials::compute_power() const {
  return sum_bill_lines<Watts>(*this, [](const BillLine& line) { return line.compute_power(); });
}

Watts BillOfMaterials::compute_power(BillCategory category) const {
  return sum_bill_lines<Watts>(*this, [&](const BillLine& line) {
    return line.get_category() == category ? line.compute_power() : Watts();
  });
}

std::int64_t BillOfMaterials::count_units(BillCategory category) const {
  return sum_bill_lines<std::int64_t>(
      *this, [&](const BillLine& line) { return line.get_category() == category ? line.quantity : 0; });
}

std::int64_t BillOfMaterials::count_units(Medium medium) const {
  std::int64_t sum = 0;
  for (const network::LinkClass& link_class : link_classes)
    sum += link_class.medium == medium ? link_class.link_count : 0;
  return sum;
}

BillOfMaterials build_bill_of_materials(const Fabric& fabric, const PlantSettings& plant,
                                        const network::PartQuantities& quantities) {
  std::vector<network::PartUsage> parts = quantities.parts;
  parts.push_back({quantities.switch_part, quantities.switch_count});
  if (quantities.nic_part != nullptr) {
    parts.push_back({quantities.nic_part,
                     divide_round_up<std::int64_t>(quantities.nic_count,
                                                   quantities.nic_part->count_links(quantities.nic_rate))});
  }
  std::erase_if(parts, [](const network::PartUsage& usage) { return usage.unit_count == 0; });
  std::ranges::sort(parts, {}, [](const network::PartUsage& usage) {
    return std::tuple(to_bill_category(usage.part->kind), usage.part->kind,
                      std::string_view(usage.part->name));
  });

  BillOfMaterials bill{.link_classes = quantities.link_classes};
  for (const network::PartUsage& usage : parts) {
    BillLine& line = bill.lines.emplace_back(make_bill_line(*usage.part, usage.unit_count));
    line.quantity_by_length = usage.count_by_length;
    line.spare_fraction = plant.spare_fraction;
    set_ordering_options(line, *usage.part, quantities);
  }
  if (plant.includes_management) add_service_lines(bill, fabric, quantities);
  return bill;
}

BillOfMaterials build_bill_of_materials(const Fabric& fabric, const network::NetworkCounts& counts,
                                        const PlantSettings& plant) {
  if (fabric.is_instant || counts.nic_count + counts.switch_link_count == 0) return {};
  return build_bill_of_materials(fabric, plant, network::estimate_part_quantities(fabric, plant, counts));
}

}  // namespace fabricast::economics
