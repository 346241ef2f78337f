#include "scenario/cost.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, CostSettings& cost) {
  params.add("years", cost.years, "Amortization period of the network, in years (default assumed)",
             {0.1, 30});
  params.add("energy_per_kwh", cost.energy_price_per_kwh, "Electricity price per kWh (default assumed)",
             {Usd(0), Usd(10)});
  params.add("pue", cost.pue,
             "Power usage effectiveness: facility power over IT equipment power (default assumed)", {1, 3});
  params.add("support_share_per_year", cost.annual_support_fraction,
             "Annual support cost as a fraction of capex (default assumed)", {0, 1});
  params.add("discount_rate", cost.discount_rate,
             "Annual discount rate for the present value of future costs, as a fraction (default assumed)",
             {0, 1});
  params.add("tenure", cost.ownership_model,
             "Whether a GPU-hour is priced at the GPU's hourly_cost (owned) or its hourly_rent (rented)");
  params.add("engineer_cost_per_year", cost.engineer_cost_per_year,
             "Fully loaded annual cost of one network engineer (default assumed)", {Usd(0), Usd(1e7)});
  params.add("engineers", cost.engineer_count,
             "Full-time engineers who operate the network; default: reference_engineers, scaled to the NIC "
             "count by effort_exponent",
             {0, 1000});
  params.add(
      "skills", cost.skills,
      "Technologies that the team can already operate, such as infiniband, ethernet and roce; default: all");
  params.add("learning_weeks", cost.learning_weeks,
             "Training effort, in engineer-weeks, for each skill that a fabric requires and the team lacks "
             "(default assumed)",
             {0, 1000});
  params.add("reference_engineers", cost.reference_engineers,
             "Full-time engineers who operate a network of 1,024 NICs (default assumed)", {0, 1000});
  params.add("effort_exponent", cost.effort_exponent,
             "Staffing and tuning effort scale as (NIC count / 1,024) to this power (default assumed)",
             {0, 2});
  params.add("unskilled_tuning_factor", cost.unskilled_tuning_factor,
             "Multiplies a fabric's tuning_weeks if the team lacks a required skill (default assumed)",
             {1, 100});
}

void declare_params(Params& params, ReliabilitySettings& reliability) {
  constexpr Range kAnnualRateRange(0, 100);
  constexpr Range kDurationRange(Duration(), seconds(7 * 86400));
  params.add("failures", reliability.includes_failures,
             "Include failures, restarts and checkpoints in the goodput of a job");
  params.add("gpu_failures_per_year", reliability.gpu_failures_per_year,
             "Job restarts per GPU and year, from all causes except the network (measured on Llama 3)",
             kAnnualRateRange);
  params.add("link_failures_per_year", reliability.link_failures_per_year,
             "Annual failure rate of one link, including its transceivers (measured on Llama 3)",
             kAnnualRateRange);
  params.add("nic_failures_per_year", reliability.nic_failures_per_year,
             "Annual failure rate of one NIC (measured on Llama 3)", kAnnualRateRange);
  params.add("switch_failures_per_year", reliability.switch_failures_per_year,
             "Annual failure rate of one switch (measured at Alibaba)", kAnnualRateRange);
  params.add("restart_time", reliability.restart_time,
             "Time from a failure until the job resumes from its checkpoint (5 to 20 minutes at Meta)",
             kDurationRange);
  params.add("repair_time", reliability.repair_time,
             "Mean time to repair (MTTR) a failed port of a multi-port NIC, which uses its other ports "
             "meanwhile (default assumed)",
             kDurationRange);
  params.add(
      "checkpoint_stall", reliability.checkpoint_stall_time,
      "Time that each checkpoint stalls the job, unless [storage] simulates checkpoints (default assumed)",
      kDurationRange);
  params.add("checkpoint_interval", reliability.checkpoint_interval,
             "Time between checkpoints, unless [storage] sets it; default: the optimal (Young/Daly) interval",
             {seconds(1), seconds(7 * 86400)});
  params.add("survivable_link_failures", reliability.survivable_link_failure_fraction,
             "Fraction of host link failures that a multi-port NIC survives without a job restart (default "
             "assumed: its ports share the transceiver at one of the link's two ends)",
             {0, 1});
  params.add("failure_rate_error", reliability.failure_rate_error,
             "Standard deviation of the natural log of network failure rates in the Monte Carlo samples "
             "(default assumed: published rates differ by a factor of two or more)",
             {0, 3});
}

}  // namespace fabricast::inline scenario
