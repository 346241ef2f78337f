#include "scenario/cluster.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, Gpu& gpu) {
  constexpr Range kFlopRateRange(FlopRate(1e12), FlopRate(1e18));
  constexpr Range kHourlyPriceRange(Usd(0.01), Usd(1000));
  params.add_required(
      "bf16_peak", gpu.bf16_peak_flop_rate,
      "Peak dense 16-bit throughput in FLOP/s; the denominator of MFU (model FLOPs utilization)",
      kFlopRateRange);
  params.add("fp8_peak", gpu.fp8_peak_flop_rate,
             "Peak dense FP8 throughput in FLOP/s; omit it if the GPU has no FP8", kFlopRateRange);
  params.add_required("bf16_matmul", gpu.bf16_matmul_flop_rate,
                      "Highest measured 16-bit matmul (GEMM) throughput in FLOP/s", kFlopRateRange);
  params.add("fp8_matmul", gpu.fp8_matmul_flop_rate,
             "Highest measured FP8 matmul (GEMM) throughput in FLOP/s", kFlopRateRange);
  params.add_required("memory", gpu.memory_capacity, "Memory capacity of one GPU",
                      {gibibytes(1), gibibytes(16384)});
  params.add_required("memory_rate", gpu.memory_rate, "Memory bandwidth of one GPU",
                      {Rate(1e10), Rate(1e15)});
  params.add_required("server", gpu.default_server_name, "Default server for this GPU, by catalog name");
  params.add_required("library", gpu.library_name,
                      "Collective library parameters for this GPU, by catalog name");
  params.add_required("hourly_cost", gpu.hourly_cost,
                      "Cost of ownership per GPU-hour, including the GPU's portion of the server; the low "
                      "end of the price range",
                      kHourlyPriceRange);
  params.add("hourly_cost_high", gpu.hourly_cost_high, "High end of the hourly_cost range",
             kHourlyPriceRange);
  params.add("hourly_rent", gpu.hourly_rent, "Rental price per GPU-hour; the low end of the price range",
             kHourlyPriceRange);
  params.add("hourly_rent_high", gpu.hourly_rent_high, "High end of the hourly_rent range",
             kHourlyPriceRange);
  params.add("fabrics", gpu.supported_fabric_names, "Fabrics that this GPU is sold with; default: all");
}

void declare_params(Params& params, Server& server) {
  constexpr Range kIntraNodeRateRange(gigabytes_per_second(1), Rate(1e14));
  params.add("gpus_per_node", server.gpus_per_node, "GPUs per server", {1, 128});
  params.add("scaleup_domain", server.scaleup_domain,
             "GPUs per scale-up domain (NVLink or equivalent); a multiple of gpus_per_node", {1, 1024});
  params.add(
      "scaleup", server.scaleup,
      "Topology of the scale-up domain: switched (NVSwitch), a full mesh of direct links, or PCIe only");
  params.add_required("scaleup_rate", server.scaleup_rate,
                      "Scale-up bandwidth per GPU and direction; unused with pcie", kIntraNodeRateRange);
  params.add("nics_per_node", server.nics_per_node, "NICs per server on the compute fabric", {0, 128});
  params.add_required("nic_rate", server.nic_rate,
                      "Line rate of one NIC; it also selects the switch generation",
                      {gigabits_per_second(1), gigabits_per_second(6400)});
  params.add_required("pcie_rate", server.pcie_rate,
                      "PCIe payload bandwidth between one GPU and its NICs, per direction",
                      kIntraNodeRateRange);
  params.add_required(
      "host_rate", server.host_staging_rate,
      "Bandwidth per server and direction for staging through host memory when GPUDirect is off",
      kIntraNodeRateRange);
  params.add("gpudirect", server.gpudirect,
             "Enables GPUDirect RDMA: NICs read and write GPU memory directly");
  params.add("power_per_gpu", server.power_per_gpu,
             "Full-load server power per GPU, excluding the fabric's NICs and transceivers",
             {Watts(1), Watts(1e5)});
  params.add("units_per_gpu", server.rack_units_per_gpu, "Server height per GPU, in rack units", {0.01, 48});
  params.add("nics_per_cage", server.nics_per_cage,
             "NICs that share one transceiver cage, such as 2 in a DGX H100", {1, 8});
}

void declare_params(Params& params, Cluster& cluster) {
  params.add_required("gpu", cluster.gpu_name, "GPU type, by catalog name");
  params.add_required("gpus", cluster.gpus, "Number of GPUs in the cluster", {1, kMaxGpus});
  params.add("server", cluster.server_name,
             "Server type, by catalog name; default: the GPU's default server");
}

}  // namespace fabricast::inline scenario
