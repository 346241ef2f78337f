#include <format>

#include "formats/topology/host_list.hpp"
#include "formats/topology/network_files.hpp"
#include "formats/topology/topology_import.hpp"
#include "support/scenario_loader_fixture.hpp"

namespace fabricast::formats {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

class DiscoveredTopologyTest : public ScenarioLoaderTest {
 protected:
  DiscoveredTopology parse_topology_text(std::string_view text) {
    return read_discovered_topology(directory.write_file("net", text));
  }
  DiscoveredTopology read_discovered_topology(const std::filesystem::path& path) {
    return std::get<DiscoveredTopology>(read_topology({path}, warnings));
  }
  std::string get_parse_error(std::string_view text) {
    return get_error_message([&] { parse_topology_text(text); });
  }

  /// Returns "a b Gb/s" for each cable in the imported topology.
  static std::vector<std::string> format_cables(const DiscoveredTopology& discovered) {
    const TopologyDescription description = import_discovered_topology(discovered, {}).description;
    std::vector<std::string> cables;
    for (const Cable& cable : description.cables) {
      const auto [a, b] =
          std::minmax(description.node_names[cable.node_a], description.node_names[cable.node_b]);
      cables.push_back(std::format("{} {} {:.0f}", a, b, cable.rate / gigabits_per_second(1)));
    }
    return cables;
  }

  /// Imports a topology from `rows`, each "host,port,leaf,speed"; leaf1 and leaf2 connect to one spine.
  TopologyImportResult import_host_rows(const std::vector<std::string>& rows,
                                        const TopologyImportHints& hints = {.default_nic_count = 8}) {
    std::string text = "Host,Host Port,Switch,Speed,Switch Port\nleaf1,up,spine,,1\nleaf2,up,spine,,2\n";
    for (std::size_t row = 0; row < rows.size(); ++row) text += std::format("{},{}\n", rows[row], row);
    return import_discovered_topology(parse_topology_text(text), hints);
  }
};

TEST_F(DiscoveredTopologyTest, ListsOnlyRecognizedFilesOfADirectory) {
  const auto topology_file = directory.write_file("dump/topology.conf", "SwitchName=leaf Nodes=gpu[1-2]\n");
  directory.write_file("dump/notes.txt", "not a topology\n");
  EXPECT_THAT(read_discovered_topology(topology_file.parent_path()).files,
              ElementsAre(topology_file.string()));
}

TEST_F(DiscoveredTopologyTest, ParsesIbnetdiscoverWithTerminalOutputAndEdgeCases) {
  const DiscoveredTopology discovered = parse_topology_text(R"(=~= log of a terminal =~=
[1] 4242
Switch41 "S-00000000000000a1"# "MF0;big:MCS8500/L01/U2" base port 0 lid 1 lmc 0
[1][ext 9]"H-0000000000000010"[1](11) # "gpu1 mlx5_0" lid 65535 4xHDR
[2]"H-10"[2](12) # "gpu1 mlx5_0" lid 65535 2xHDR
[3]"S-00000000000000a2"[1]# "rack # "7"" lid 2 4xFDR10 s=4 w=2
[4]"S-00000000000000a1"[5]# "MF0;big:MCS8500/L01/U2" lid 1 4xHDR
[5]"S-00000000000000a1"[4]# "MF0;big:MCS8500/L01/U2" lid 1 4xHDR
[41]"H-0000000000000030"[1](30) # "Mellanox Technologies Aggregation Node" lid 9 4xHDR
Switch 8 "S-00000000000000a2" # "rack # "7"" enhanced port 0 lid 2 lmc 0
[1] "S-00000000000000a1"[3] # "MF0;big:MCS8500/L01/U2" lid 1 4xFDR10
[2] "H-0000000000000020"[1](21) # "MT4129 ConnectX7   Mellanox Technologies" lid 5 4xQDR
Ca 2 "H-0000000000000010" # "gpu1 mlx5_0"
[1](11) "S-00000000000000a1"[1] # lid 65535 lmc 0 "MF0;big:MCS8500/L01/U2" lid 1 4xHDR
admin # )");
  EXPECT_EQ(discovered.devices.size(), 5);
  EXPECT_EQ(discovered.cables.size(), 6);
  EXPECT_THAT(format_cables(discovered),
              UnorderedElementsAre("big/L01/U2 gpu1/mlx5_0/1 200", "big/L01/U2 gpu1/mlx5_0/2 100",
                                   "big/L01/U2 rack_#_\"7\" 40", "H-0000000000000020 rack_#_\"7\" 32"));
  EXPECT_THAT(get_parse_error("Ca 1 \"H-10\" # \"gpu1 HCA-1\"\n"), HasSubstrings("no link is listed"));
  EXPECT_THAT(get_parse_error("Ca 1 \"H-10\" # \"gpu1 HCA-1\"\n[1](11) \"S-00"),
              HasSubstrings("net:2", "truncated"));
}

TEST_F(DiscoveredTopologyTest, PortListSkipsDownPortsAndRejectsConflicts) {
  const std::string text =
      "CA 7 1 0x11 4x EDR - SW 1 1 0xa1 ( 'n1 HCA-1' - ' sw - 1 ' )\nSW 2 3 0xa2 4x ???  'idle - 2'\n";
  EXPECT_THAT(format_cables(parse_topology_text(text)), ElementsAre("n1/HCA-1 sw_-_1 100"));
  EXPECT_THAT(import_discovered_topology(parse_topology_text(text), {}).omissions,
              ElementsAre(HasSubstrings("1 switch", "idle_-_2")));
  const auto conflicting_path =
      directory.write_file("twice", text + "CA 8 1 0x12 4x EDR - SW 1 1 0xa1 ( 'n2 HCA-1' - 'sw' )");
  EXPECT_THAT(
      get_error_message([&] { load_scenario_file("", {"network.file=" + conflicting_path.string()}); }),
      HasSubstrings("twice:3", "twice:1"));
}

TEST_F(DiscoveredTopologyTest, ParsesIblinkinfoLaneRatesWithoutLids) {
  const std::string switches = R"(Switch: 0xa1 leaf:
  3  1[  ] ==( 4X  106.25 Gbps Active/  LinkUp)==>  65535  1[  ] "n1 mlx5_0" ( )
  3  2[  ] ==( 2X  53.125 Gbps Active/  LinkUp)==>  65535  1[  ] "n2 mlx5_0" ( Could be 4X )
  3  3[  ] ==(              Down/ Polling)==>             [  ] "" ( )
)";
  const std::string adapters = R"(CA: n2 mlx5_0:
  0x12  65535  1[  ] ==( 2X  53.125 Gbps Active/  LinkUp)==>  3  2[  ] "leaf" ( )
CA: n1 mlx5_0:
  0x11  65535  1[  ] ==( 4X  106.25 Gbps Active/  LinkUp)==>  3  1[  ] "leaf" ( )
)";
  for (const std::string& text : {switches, switches + adapters})
    EXPECT_THAT(format_cables(parse_topology_text(text)),
                ElementsAre("leaf n1/mlx5_0 400", "leaf n2/mlx5_0 100"));
}

TEST_F(DiscoveredTopologyTest, ParsesSlurmRangesAndMutualSwitchReferences) {
  const DiscoveredTopology discovered = parse_topology_text(
      "switchname=a Nodes=n[08-10],\\\n  r[1-2]x[0,5] # four racks\n"
      "SwitchName = b Switches=a,c LinkSpeed=9\nSwitchName=c Switches=b\n");
  EXPECT_EQ(discovered.devices.size(), 10);
  EXPECT_EQ(discovered.cables.size(), 9);
  EXPECT_EQ(
      parse_topology_text("SwitchName=a Level=0 Nodes=n[1-2]\nSwitchName=b Level=1 Nodes=n[1-2] Switches=a")
          .cables.size(),
      3);
  EXPECT_THAT(get_parse_error("SwitchName=a Nodes=n1\nSwitchName=b Switches=z"),
              HasSubstrings("net:2", "no switch 'z'"));
  EXPECT_THAT(get_parse_error("SwitchName=a Nodes=n[5-1]"), HasSubstrings("net:1", "ascending range"));
  EXPECT_THAT(get_parse_error("SwitchName=a Nodes=n[1-5"), HasSubstrings("net:1", "unbalanced"));
  EXPECT_THAT(get_parse_error("SwitchName=a Nodes=n[1-9999]x[1-9999]"), HasSubstrings("more than 1,048,576"));
}

TEST(HostLists, RoundTripsThroughExpandAndFormat) {
  for (const char* list : {"n[8-11,13]", "a,gpu-x,gpu[008-010],r1n[1-2],r2n1", "n[01,1]"})
    EXPECT_EQ(format_host_list(expand_host_list(list, {})), list);
}

TEST_F(DiscoveredTopologyTest, MergesLldpTablesOfAllFormats) {
  directory.write_file("lldp/any.log", R"(admin@t1:~$ show lldp table
Capability codes: (R) Router, (B) Bridge, (O) Other
LocalPort    RemoteDevice    RemotePortID       Capability    RemotePortDescr
-----------  --------------  -----------------  ------------  -----------------
Ethernet0    m1              0c:42:a1:00:00:01  BR            ens1
Ethernet4                    0c:42:a1:00:00:02
Ethernet8    u1.example      etp1               BR            to t1
Ethernet12   u1.example      etp2               BR            to t1
eth0         outside         Gi0/1              B
--------------------------------------------------
Total entries displayed:  5
)");
  directory.write_file("lldp/lldp_u1.json", R"({"lldp": {"interface": [
    {"Ethernet0": {"chassis": {"t1": {"id": {"type": "mac", "value": "a"}}}, "port": {"id": {"type": "local", "value": "etp3"}}}},
    {"Ethernet4": {"chassis": {"t1": {"id": {"type": "mac", "value": "a"}}}, "port": {"id": {"type": "local", "value": "etp4"}}}},
    {"Ethernet8": {"chassis": {"t2": {"id": {"type": "mac", "value": "b"}}}, "port": {"id": {"type": "ifname", "value": "swp9"},
                   "auto-negotiation": {"current": "100GigBaseCR4 - copper"}}}}]}})");
  directory.write_file("lldp/t2.json", R"({"lldp": [{"interface": [{"name": "swp9",
    "chassis": [{"id": [{"value": "c"}], "name": [{"value": "u1.example"}]}], "port": [{"id": [{"value": "etp3"}]}]},
    {"name": "swp1", "chassis": [{"id": [{"value": "d"}], "name": [{"value": "m2"}]}],
     "port": [{"id": [{"value": "0c:42:a1:00:00:03"}], "descr": [{"value": "eth0"}]}]}]}]})");
  const std::string server_lldp_text =
      "Interface:    eth0, via: LLDP, RID: 1\n  Chassis:\n    SysName:      t2\n  Port:\n    PortID:       "
      "ifname swp1\n";
  directory.write_file("lldp/m2.txt", server_lldp_text);
  EXPECT_THAT(
      format_cables(read_discovered_topology(directory.get_path() / "lldp")),
      UnorderedElementsAre("m1/ens1 t1 400", HasSubstrings("0c_42_a1_00_00_02", "t1"), "m2/eth0 t2 400",
                           "t1 u1.example 400", "t1 u1.example 400", "t2 u1.example 100"));
  directory.write_file("lldp/misnamed.txt", server_lldp_text);
  EXPECT_THAT(get_error_message([&] { read_discovered_topology(directory.get_path() / "lldp"); }),
              HasSubstrings("misnamed.txt", "name each file after"));
}

TEST_F(DiscoveredTopologyTest, DetectsCablingPlanByColumnHeaders) {
  for (const char* text :
       {"StartDevice,StartPort,EndDevice,EndPort,BandWidth\nx,1,leaf,Ethernet0,200000\nleaf,Ethernet0,x,1,",
        "Hall 2\n\nRack;Side A;Termination A;Side B;Termination B;Speed "
        "(Gbps)\n\"r;1\";x;1;leaf;9;200,0\n;;;;;\n",
        "src_host\tdst_host\tsrc_port\tdst_"
        "port\trate\tstatus\nx\tleaf\t1\t2\tHDR\tup\ny\tleaf\t1\t3\tHDR\tdown"})
    EXPECT_THAT(format_cables(parse_topology_text(text)), ElementsAre("leaf x/1 200")) << text;
  const std::string header = "From,From Port,To,To Port,Speed\n";
  EXPECT_THAT(get_parse_error(header + "n1,1,leaf,,400G"), HasSubstrings("net:2", "no 'To Port'"));
  EXPECT_THAT(get_parse_error(header + "n1,1,leaf,1,fast"), HasSubstrings("net:2", "'fast'"));
  EXPECT_THAT(get_parse_error(header + "x,1,leaf1,1\nx,2,leaf2,1"),
              HasSubstrings("whether 'x' is a switch or a server"));
}

TEST_F(DiscoveredTopologyTest, SelectsServersByAdapterCountAndRate) {
  const std::vector<std::string> rows{
      "gpu10,ib1,leaf1,400",    "gpu10,ib0,leaf1,200",   "gpu10,eth9,leaf1,100", "gpu2,ib0,leaf2,400",
      "gpu2,ib1,leaf2,400",     "gpu1,ib0,leaf1,400",    "gpu1,ib1,leaf1,400",   "node7,ib0,leaf1,400",
      "storage1,ib0,leaf2,400", "storage1,ib1,leaf2,400"};
  const TopologyImportResult imported = import_host_rows(rows);
  EXPECT_EQ(std::pair(imported.description.server_count, imported.description.nics_per_server),
            std::pair(3, 2));
  EXPECT_THAT(std::span(imported.description.node_names).first(6),
              ElementsAre("gpu1/ib0", "gpu1/ib1", "gpu10/ib0", "gpu10/ib1", "gpu2/ib0", "gpu2/ib1"));
  EXPECT_THAT(imported.assumptions.back(), HasSubstrings("storage1", "node7", "1 in servers that have more"));
  EXPECT_EQ(import_host_rows(rows, {}).description.server_count, 10);
  EXPECT_EQ(import_host_rows(rows, {.nics_per_server = 1, .default_nic_count = 1}).description.server_count,
            4);
  EXPECT_EQ(import_host_rows(rows, {.default_nic_count = 8, .server_name_patterns = {"GPU1*", "storage1"}})
                .description.server_count,
            3);
  EXPECT_THAT(get_error_message([&] { import_host_rows(rows, {.server_name_patterns = {"dgx*"}}); }),
              HasSubstrings("matches no host", "'gpu1'"));
  EXPECT_THAT(get_error_message([&] { import_host_rows(rows, {.nics_per_server = 4}); }),
              HasSubstrings("no host has more than 3"));
}

TEST_F(DiscoveredTopologyTest, SelectsLargestComponentOnlyIfUnambiguous) {
  EXPECT_EQ(import_host_rows({"gpu1,ib0,leaf1,400", "gpu1,eth1,tor,25"}).description.host_count, 1);
  EXPECT_FALSE(import_host_rows({"gpu1,ib0,leaf1,400", "gpu1,eth1,tor,25"}).ambiguity_error);
  EXPECT_TRUE(import_host_rows({"gpu1,ib0,leaf1,400", "gpu1,ib1,tor,400"}).ambiguity_error);
}

}  // namespace
}  // namespace fabricast::formats
