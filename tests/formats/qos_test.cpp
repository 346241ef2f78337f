#include <gmock/gmock.h>

#include <format>

#include "base/strings.hpp"
#include "formats/qos/config_lines.hpp"
#include "formats/qos/fabric_settings.hpp"
#include "support/roce_examples.hpp"
#include "support/scenario_loader_fixture.hpp"

namespace fabricast::formats {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

QosPath parse_qos_texts(const std::vector<QosFileText>& files) { return parse_qos_path(files); }
QosDevice parse_qos_device(const std::string& text) { return parse_qos_texts({{"f", text}}).devices.at(0); }
QosClass get_class_for_dscp(const QosDevice& device, int dscp, std::size_t port_index = 0) {
  return *classify_packet(device.ports.at(port_index), {dscp}).qos_class;
}

std::vector<std::string> derive_fabric_keys(const std::vector<QosFileText>& files) {
  const QosPath path = parse_qos_texts(files);
  std::vector<std::string> keys;
  for (const FabricSetting& setting : derive_fabric_settings(path, trace_roce_route(path)))
    keys.push_back(setting.key + "=" + design::format_fabric_value(setting.value));
  return keys;
}

TEST(Qos, DetectsFormatFromContents) {
  for (const auto& [name, format] :
       std::vector<std::pair<std::string, QosFormat>>{{"sonic.json", QosFormat::Sonic},
                                                      {"pg_profile_lookup.ini", QosFormat::SonicTable},
                                                      {"nvue.txt", QosFormat::Nvue},
                                                      {"startup.yaml", QosFormat::Nvue},
                                                      {"nv-show.txt", QosFormat::Nvue},
                                                      {"junos.conf", QosFormat::Junos},
                                                      {"nxos.cfg", QosFormat::Nxos},
                                                      {"eos.cfg", QosFormat::Eos},
                                                      {"nic.txt", QosFormat::MlnxQos}}) {
    EXPECT_EQ(parse_qos_device(load_roce_example(name).text).format, format) << name;
  }
}

TEST(Qos, NvueCommandsYamlJsonAndShowOutputAreEquivalent) {
  const std::vector<std::string> expected_keys{"flow_control=pfc", "ecn_min=400kB", "ecn_max=1.6MB",
                                               "ecn_probability=0.2", "strict_classes=6"};
  for (const char* name : {"nvue.txt", "startup.yaml", "nv-show.txt"})
    EXPECT_THAT(derive_fabric_keys({load_roce_example(name)}), IsSupersetOf(expected_keys)) << name;
  EXPECT_EQ(derive_fabric_keys({load_roce_example("nvue.txt")}),
            derive_fabric_keys({load_roce_example("startup.yaml")}));
  EXPECT_THAT(
      derive_fabric_keys(
          {{"f", R"([{"header": {}}, {"set": {"qos": {"roce": {"enable": "on", "mode": "lossy"}}}}])"}}),
      IsSupersetOf({"flow_control=none", "ecn_min=150kB"}));
}

TEST(Qos, NvueYamlAcceptsFlowMappings) {
  const QosDevice device = parse_qos_device(
      "- set:\n    interface:\n      swp1: {link: {mtu: 4200, breakout: {1x: {}}}, type: swp}\n    qos:\n    "
      "  roce: {enable: on}\n");
  EXPECT_EQ(device.ports.at(0).mtu->value, Bytes(4200));
  EXPECT_TRUE(is_setting_enabled(get_class_for_dscp(device, 26).lossless));
}

TEST(Qos, NvueYamlAcceptsAnchorsBlockScalarsAndPrompts) {
  const QosDevice device = parse_qos_device(R"(cumulus@leaf1:mgmt:~$ nv config show
header:
    note: |
      mtu: 1500
- set:
    interface:
      swp1: &port
        link: {mtu: 4200,
               speed: 400G}
        description: "to: spine # 1"
      swp2: *port
      swp3:
        <<: *port
        link:
          mtu: 9000
    ...
    qos:
      roce: {}
cumulus@leaf1:mgmt:~$
)");
  ASSERT_EQ(device.ports.size(), 3);
  EXPECT_EQ(device.ports[1].mtu->value, Bytes(4200));
  EXPECT_EQ(device.ports[1].mtu->location.source.line, 8);
  EXPECT_EQ(device.ports[2].mtu->value, Bytes(9000));
  EXPECT_TRUE(is_setting_enabled(get_class_for_dscp(device, 26).lossless));
}

TEST(Qos, NvueCommandSetsMultipleAttributes) {
  const QosDevice device = parse_qos_device(
      "nv set qos roce enable on mode lossy\nnv set interface swp1 link speed 400G mtu 4200\n"
      "nv set qos congestion-control default-global traffic-class 3 min-threshold 9000 ecn disable\n");
  EXPECT_TRUE(is_setting_disabled(get_class_for_dscp(device, 26).lossless));
  EXPECT_TRUE(is_setting_disabled(get_class_for_dscp(device, 26).ecn_enabled));
  EXPECT_EQ(device.ports.at(0).mtu->value, Bytes(4200));
}

TEST(Qos, PreservesBufferParameters) {
  const IngressBufferParams sonic =
      get_class_for_dscp(parse_qos_device(load_roce_example("sonic.json").text), 26).ingress_buffer;
  EXPECT_EQ(sonic.reserved_size, Bytes(140'000));
  EXPECT_EQ(sonic.xon_threshold, Bytes(20'000));
  EXPECT_EQ(sonic.xon_offset, std::nullopt);
  EXPECT_EQ(sonic.pool_size, Bytes(36'000'000));
  const QosDevice nvue =
      parse_qos_device("nv set qos roce\nnv set qos traffic-pool roce-lossless memory-percent 90");
  EXPECT_EQ(get_class_for_dscp(nvue, 26).ingress_buffer.pool_fraction, 0.9);
}

TEST(Qos, RejectsUnboundedYamlExpansionAndUndefinedAnchors) {
  std::string text = "set:\n  a0: &a0 x\n";
  for (int level = 1; level < 12; ++level)
    text += std::format("  a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  EXPECT_THAT(get_error_message([&] { parse_qos_device(text); }), HasSubstrings("aliases"));
  EXPECT_THAT(get_error_message([] { parse_qos_device("set:\n  qos: *gone\n"); }),
              HasSubstrings(":2:", "YAML anchor"));
  EXPECT_THAT(get_error_message([] { parse_qos_device("set:\n  qos: " + std::string(99, '[')); }),
              HasSubstrings("nest"));
}

TEST(Qos, UnresolvedNxosClassMakesPfcStateUnknown) {
  EXPECT_FALSE(
      get_class_for_dscp(parse_qos_device(load_roce_example("nxos.cfg", "c-8q-nq3", "ELSEWHERE").text), 26)
          .lossless);
}

TEST(Qos, NvuePortProfileReplacesGlobalProfile) {
  const QosDevice device = parse_qos_device(
      "cumulus@a:mgmt:~$ nv set qos roce\nnv set qos pfc own switch-priority 4,5\n"
      "nv set interface swp1s0-1 link mtu 9000\nnv set interface swp1s1 qos pfc profile own\n");
  ASSERT_EQ(device.ports.size(), 2);
  EXPECT_TRUE(is_setting_enabled(get_class_for_dscp(device, 26, 0).lossless));
  EXPECT_TRUE(is_setting_disabled(get_class_for_dscp(device, 26, 1).lossless));
  EXPECT_TRUE(is_setting_enabled(get_class_for_dscp(device, 40, 1).lossless));
}

TEST(Qos, ExpandsPortRanges) {
  EXPECT_THAT(expand_port_list("swp1-2,swp5-swp6", {}), ElementsAre("swp1", "swp2", "swp5", "swp6"));
  EXPECT_THAT(expand_port_list("swp1-2s0-1", {}), ElementsAre("swp1s0", "swp1s1", "swp2s0", "swp2s1"));
  EXPECT_THAT(expand_port_list("Ethernet1/1-1/2,1/9", {}),
              ElementsAre("Ethernet1/1", "Ethernet1/2", "Ethernet1/9"));
  EXPECT_THAT(expand_port_list("port-channel7", {}), ElementsAre("port-channel7"));
  EXPECT_THAT(get_error_message([] { expand_port_list("swp1-99999", {}); }),
              HasSubstrings("more than 2048 ports"));
}

TEST(Qos, JunosReadsSetCommandsGroupsAndDeactivation) {
  const std::string text = R"(set groups ai class-of-service forwarding-classes class r queue-num 4
set groups ai class-of-service forwarding-classes class r no-loss
set groups ai class-of-service forwarding-classes class r pfc-priority 3
set apply-groups ai
set interfaces et-0/0/7 mtu 9216
set class-of-service code-point-aliases dscp roce 011010
set class-of-service classifiers dscp c forwarding-class r loss-priority low code-points roce
set class-of-service congestion-notification-profile p input dscp code-point 011010 pfc
set class-of-service drop-profiles d interpolate fill-level 55
set class-of-service drop-profiles d interpolate fill-level 90
set class-of-service drop-profiles d interpolate drop-probability 0
set class-of-service drop-profiles d interpolate drop-probability 100
set class-of-service schedulers s drop-profile-map loss-priority any protocol any drop-profile d
set class-of-service schedulers s explicit-congestion-notification
set class-of-service scheduler-maps m forwarding-class r scheduler s
set class-of-service interfaces et-0/0/[0-31] congestion-notification-profile p
set class-of-service interfaces et-* scheduler-map m
set class-of-service interfaces et-* unit * classifiers dscp c
)";
  const QosDevice device = parse_qos_device(text);
  const QosClass qos_class = get_class_for_dscp(device, 26);
  EXPECT_EQ(device.ports.at(0).name, "et-0/0/7");
  EXPECT_EQ(device.ports.at(0).mtu->value, Bytes(9202));
  EXPECT_TRUE(is_setting_enabled(qos_class.lossless));
  EXPECT_EQ(std::pair(qos_class.priority, qos_class.queue_index), std::pair(3, 4));
  EXPECT_EQ(std::pair(qos_class.ecn_curve->value.min_threshold.amount,
                      qos_class.ecn_curve->value.max_threshold.amount),
            std::pair(0.55, 0.9));
  EXPECT_TRUE(is_setting_disabled(qos_class.honors_pfc)) << "by default priority 3 stops queue 3";
  EXPECT_TRUE(is_setting_disabled(
      get_class_for_dscp(
          parse_qos_device(text +
                           "deactivate class-of-service schedulers s explicit-congestion-notification\n"),
          26)
          .ecn_enabled));
  EXPECT_TRUE(is_setting_disabled(
      get_class_for_dscp(parse_qos_device(text + "delete apply-groups ai\n"), 26).lossless));
}

TEST(Qos, ParsesUnindentedBlocks) {
  for (const char* name : {"nxos.cfg", "eos.cfg"}) {
    std::string session_text;
    for (const std::string& line : split_trimmed(load_roce_example(name).text, '\n')) {
      if (line != "!") session_text += "leaf(config-x)# " + line + "\n";
    }
    EXPECT_EQ(derive_fabric_keys({{name, session_text}}), derive_fabric_keys({load_roce_example(name)}))
        << name;
  }
}

TEST(Qos, MembersInheritPortChannelAccessListPolicy) {
  const QosDevice device = parse_qos_device(R"(ip access-list rdma
  10 permit udp any any eq 4791 dscp 40
class-map type qos match-all R
  match access-group name rdma
policy-map type qos P
  class R
    set qos-group 5
interface port-channel9
  service-policy type qos input P
interface Eth 1/1
  channel-group 9 mode active
interface Ethernet1/2
  shutdown
)");
  ASSERT_EQ(device.ports.size(), 1);
  EXPECT_EQ(get_class_for_dscp(device, 40).vendor_id, "5");
  EXPECT_EQ(get_class_for_dscp(device, 26).vendor_id, "0");
}

TEST(Qos, EosTimeThresholdsRequirePortRate) {
  const auto derive_keys_for_speed = [](const std::string& speed) {
    return derive_fabric_keys(
        {{"f", "interface Ethernet1\n" + speed +
                   " qos trust dscp\n tx-queue 3\n  random-detect ecn minimum-threshold 8 microseconds "
                   "maximum-threshold 20 microseconds\n"}});
  };
  EXPECT_THAT(derive_keys_for_speed(" speed forced 400gfull\n"),
              IsSupersetOf({"ecn_min=400kB", "ecn_max=1MB"}));
  EXPECT_THAT(derive_keys_for_speed(""), testing::Not(testing::Contains(testing::StartsWith("ecn_min"))));
}

TEST(Qos, MergesSonicFilesAndAppliesHeadroomTable) {
  const QosPath path = parse_qos_texts({load_roce_example("sonic.json", R"("BUFFER_PG")", R"("OTHER")"),
                                        load_roce_example("pg_profile_lookup.ini"),
                                        {"more", R"({"ARS_PROFILE": {"p": {}}})"},
                                        load_roce_example("sonic.json")});
  ASSERT_EQ(path.devices.size(), 2);
  const QosDevice& first = path.devices.front();
  EXPECT_EQ(first.files.size(), 3);
  EXPECT_EQ(get_class_for_dscp(first, 26, 0).headroom->value, Bytes(90'000));
  EXPECT_EQ(get_class_for_dscp(first, 26, 1).headroom->value, Bytes(110'000));
  EXPECT_EQ(get_class_for_dscp(first, 26).xoff_threshold->value.compute_max_threshold(),
            Bytes(20'000 + (36'000'000 / 2)));
  EXPECT_EQ(get_class_for_dscp(path.devices.back(), 26).xoff_threshold->value.compute_max_threshold(),
            Bytes(20'000 + (36'000'000 / 9)));
}

TEST(Qos, SonicParsesLegacyReferencesDumpsAndDynamicBuffers) {
  const QosDevice device = parse_qos_device(R"(admin@a:~$ sonic-db-dump
{"PORT_QOS_MAP|Ethernet0": {"value": {"dscp_to_tc_map": "[DSCP_TO_TC_MAP|M]", "pfc_enable": "3,4"}},
 "DSCP_TO_TC_MAP|M": {"value": {"4": "4"}}, "CABLE_LENGTH|A": {"Ethernet0": "40m"},
 "BUFFER_PG|Ethernet0|3-4": {"profile": "NULL"}})");
  const QosClass qos_class = get_class_for_dscp(device, 4);
  EXPECT_TRUE(is_setting_enabled(qos_class.lossless));
  EXPECT_FALSE(qos_class.headroom || qos_class.ecn_enabled);
  EXPECT_EQ(qos_class.headroom_cable_length->value, Length(40));
  EXPECT_EQ(qos_class.lossless->location.source.line, 2);
}

TEST(Qos, SonicDynamicThresholdIsAnIntegerFromMinus8To7) {
  const auto get_threshold_error = [](std::string_view exponent) {
    const std::string setting = std::format(R"("dynamic_th": "{}")", exponent);
    return get_error_message(
        [&] { parse_qos_texts({load_roce_example("sonic.json", R"("dynamic_th": "-3")", setting)}); });
  };
  for (const char* exponent : {"-8", "7"}) EXPECT_EQ(get_threshold_error(exponent), "(accepted)");
  for (const char* exponent : {"-9", "8", "0.5"})
    EXPECT_THAT(get_threshold_error(exponent),
                HasSubstrings("dynamic_th", exponent, "an integer from -8 to 7"));
}

TEST(Qos, MlnxOutputAfterChangeReplacesPreviousState) {
  const std::string pfc_disabled_text = load_roce_example("nic.txt", "0   1   0", "0   0   0").text;
  const QosDevice device = parse_qos_device(
      pfc_disabled_text + load_roce_example("nic.txt", "-i eth2", "-i eth2 --pfc 0,0,0,1,0,0,0,0").text +
      load_roce_example("nic.txt", "-i eth2", "-i eth3").text);
  ASSERT_EQ(device.ports.size(), 2);
  EXPECT_TRUE(is_setting_enabled(get_class_for_dscp(device, 26).lossless));
}

TEST(Qos, ExtractsNcclVariablesFromScriptsLogsAndManifests) {
  for (const char* text :
       {"mpirun -x NCCL_DEBUG -x NCCL_IB_TC=106 ./a.out",
        "h:1:1 [0] NCCL INFO NCCL_IB_TC set by environment to 106.", "- name: NCCL_IB_TC\n  value: \"106\"",
        "export NCCL_IB_TC=${NCCL_IB_TC:-106} # x", "NCCL_IB_TC=0x6a", "#NCCL_IB_TC=1\nENV NCCL_IB_TC 106",
        R"({"NCCL_IB_TC": "106"})"}) {
    const OptionalLocated<int> tos = parse_qos_texts({{"f", text}}).host.nccl_tos;
    EXPECT_EQ(tos ? tos->value : -1, 106) << text;
  }
  const HostSettings host =
      parse_qos_texts({{"f", "Global tclass=162\n$ cat ecn/roce_np/cnp_dscp\n46\n\tactive_mtu:\t1024 (3)\n"}})
          .host;
  EXPECT_EQ(std::tuple(host.forced_tos->value, host.cnp_dscp->value, find_host_payload(host)->value),
            std::tuple(162, 46, Bytes(1024)));
}

TEST(Qos, RejectsMalformedFilesAndListsFormats) {
  const auto truncate_example = [](const char* name, std::string_view marker) {
    QosFileText file = load_roce_example(name);
    file.text.resize(file.text.find(marker));
    return file;
  };
  for (const auto& [file, cause] : std::vector<std::pair<QosFileText, std::string>>{
           {{"f", "feature request: hello"}, "not a recognized switch"},
           {{"f", R"({"hidden_size": 1})"}, "not a recognized switch"},
           {{"f", "system qos\n trust-map dscp default\n"}, "not a recognized switch"},
           {load_roce_example("eos.cfg", "interface Ethernet2", "hostname spine3\ninterface Ethernet2"),
            "eos.cfg:18: a second device"},
           {truncate_example("sonic.json", "\"QUEUE\""), "not valid JSON"},
           {truncate_example("junos.conf", "schedulers {"), "junos.conf:14: this brace is never closed"},
           {truncate_example("nic.txt", "\tenabled"), "no row of enabled"},
           {truncate_example("nv-show.txt", "trust\n"), "lacks the mode, the trust"},
           {load_roce_example("sonic.json", "400000\",\n", "much\",\n"),
            "WRED_PROFILE|MARK|green_min_threshold is 'much'"},
           {load_roce_example("nxos.cfg", "24,26", "24,99"), "nxos.cfg:4: the DSCP is '24,99'"},
           {load_roce_example("eos.cfg", "400 kbytes", "400 furlongs"), "unit is 'furlongs'"},
           {load_roce_example("junos.conf", "110000", "1100"), "6 binary digits"},
           {load_roce_example("startup.yaml", "enable: on", "enable on"), "not valid YAML"},
           {load_roce_example("nccl.env", "106", "high"), "NCCL_IB_TC is 'high'"}}) {
    const QosFileText& malformed_file = file;
    EXPECT_THAT(get_error_message([&] { parse_qos_texts({malformed_file}); }),
                HasSubstrings(cause, "SONiC", "Junos", "mlnx_qos"));
  }
}

TEST(Qos, HeadroomIncludesRttFrameAndPauseResponseTime) {
  const HeadroomRequirement requirement =
      compute_required_headroom(gigabits_per_second(400), Length(99), Bytes(9000));
  EXPECT_EQ(requirement.min_headroom, Bytes(50'000 + 9000 + 4200));
  EXPECT_EQ(requirement.sufficient_headroom, Bytes(50'000 + 9000 + (905 * 64)));
  EXPECT_EQ(compute_roce_payload(Bytes(1500)), Bytes(1024));
  EXPECT_EQ(compute_roce_payload(Bytes(4200)), Bytes(4096));
}

class QosLoaderTest : public ScenarioLoaderTest {};

TEST_F(QosLoaderTest, ConfigsSupplyUnsetFabricKeys) {
  directory.write_file("site/leaf.json", load_roce_example("sonic.json").text);
  directory.write_file("site/env", load_roce_example("nccl.env").text);
  const Fabric site =
      load_with_cluster(
          "[fabric.site]\nbase = 'roce'\nconfigs = ['site/leaf.json', 'site/env']\necn_max = '2MB'\n")
          .fabrics.back();
  EXPECT_EQ(site.switch_settings.ecn_min, Bytes(400'000));
  EXPECT_EQ(site.switch_settings.ecn_max, Bytes(2'000'000));
  EXPECT_EQ(site.switch_settings.buffer_size, Bytes(36'000'000));
  EXPECT_EQ(site.qps, 8);
  EXPECT_THAT(site.origins.get_location("ecn_min").to_string(), testing::EndsWith("leaf.json:26"));
  EXPECT_THAT(get_load_error("[fabric.roce]\nconfigs = 'none'\n"),
              HasSubstrings("s.toml:5", "there is no file"));
}

}  // namespace
}  // namespace fabricast::formats
