#include "analysis/audit/audit.hpp"

#include <gmock/gmock.h>

#include <format>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "report/audit/audit_messages.hpp"
#include "support/error_matchers.hpp"
#include "support/roce_examples.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::audit {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

AuditResult audit_texts(const std::vector<formats::QosFileText>& files,
                        const AuditOverrides& overrides = {}) {
  return audit_path(formats::parse_qos_path(files), overrides);
}

std::vector<std::string> list_finding_checks(const AuditResult& result) {
  std::vector<std::string> checks(result.findings.size());
  std::ranges::transform(result.findings, checks.begin(), [](const AuditFinding& finding) {
    return std::string(get_enum_name(finding.severity)).append(" ").append(get_enum_name(finding.check));
  });
  return checks;
}

TEST(Audit, ValidConfigurationsProduceNoFindings) {
  std::vector<formats::QosFileText> combined{load_roce_example("nic.txt"), load_roce_example("nccl.env")};
  for (const char* name :
       {"sonic.json", "nvue.txt", "startup.yaml", "nv-show.txt", "junos.conf", "nxos.cfg", "eos.cfg"}) {
    combined.push_back(load_roce_example(name));
    EXPECT_THAT(list_finding_checks(audit_texts({combined.back()})), IsEmpty()) << name;
  }
  EXPECT_THAT(list_finding_checks(audit_texts(combined)), IsEmpty());
}

struct InjectedMisconfiguration {
  std::string file_name;
  std::string original_text;
  std::string replacement_text;
  AuditCheck expected_check;
  /// Text expected in the line that the finding references.
  std::string expected_line_text;
};

TEST(Audit, ReportsEachInjectedFaultWithLineNumber) {
  const std::vector<InjectedMisconfiguration> cases{
      {"sonic.json", R"("26": "3")", R"("26": "0", "3": "3")", AuditCheck::DscpMismatch, R"("26": "0")"},
      {"sonic.json", R"("pfc_enable": "3")", R"("pfc_enable": "4")", AuditCheck::LossyClass, "pfc_enable"},
      {"sonic.json", R"("3": "3", "6": "0")", R"("3": "0", "6": "0")", AuditCheck::LossyClass,
       "TC_TO_PRIORITY_GROUP_MAP"},
      {"sonic.json", R"({"3": "3"})", R"({"3": "4"})", AuditCheck::PausesIgnored, "MAP_PFC"},
      {"sonic.json", "ecn_all", "ecn_none", AuditCheck::PfcWithoutEcn, "ecn_none"},
      {"sonic.json", R"(, "wred_profile": "MARK")", "", AuditCheck::PfcWithoutEcn, "Ethernet8|3"},
      {"sonic.json", R"("dynamic_th": "-3")", R"("dynamic_th": "-7")", AuditCheck::LateMarking,
       "green_min_threshold"},
      {"sonic.json", R"("40m")", R"("300m")", AuditCheck::Headroom, R"("xoff")"},
      {"sonic.json", R"("48": "6")", R"("48": "3")", AuditCheck::CnpPriority, R"("48": "3")"},
      {"sonic.json", R"("STRICT")", R"("DWRR")", AuditCheck::CnpPriority, "FIRST"},
      {"sonic.json", R"("mtu": "9100")", R"("mtu": "1500")", AuditCheck::Mtu, R"("1500")"},
      {"sonic.json", R"("drop")", R"("alert")", AuditCheck::Watchdog, "PFC_WD"},
      {"sonic.json", R"("scheduler": "SHARED")", R"("scheduler": "SHARD")", AuditCheck::Reference, "SHARD"},
      {"sonic.json", R"("pfc_enable": "3")", R"("pfc_enable": "3", "pfcwd_sw_enable": "4")",
       AuditCheck::Watchdog, "pfcwd_sw_enable"},
      {"nvue.txt", "max-threshold 1600000", "min-threshold 50000000 max-threshold 60000000",
       AuditCheck::LateMarking, "50000000"},
      {"nvue.txt", "mode lossless", "mode lossy", AuditCheck::LossyClass, "mode lossy"},
      {"nvue.txt", "qos pfc default-global cable-length 50", "qos mapping default-global trust l2",
       AuditCheck::TrustMismatch, "trust l2"},
      {"nvue.txt", "qos pfc default-global cable-length 50",
       "qos mapping default-global dscp 26 switch-priority 1", AuditCheck::DscpMismatch, "dscp 26"},
      {"nvue.txt", "probability 20", "probability 0", AuditCheck::LateMarking, "min-threshold"},
      {"nvue.txt", "cable-length 50", "rx disable", AuditCheck::PausesIgnored, "rx disable"},
      {"nvue.txt", "cable-length 50", "xoff-threshold 100000", AuditCheck::LateMarking, "min-threshold"},
      {"nvue.txt", "probability 20", "ecn disable", AuditCheck::PfcWithoutEcn, "ecn disable"},
      {"nvue.txt", "set qos pfc default-global cable-length 50", "unset interface swp2 qos pfc-watchdog",
       AuditCheck::Watchdog, "swp1-4"},
      {"nvue.txt", "cable-length 50", "port-buffer 2000", AuditCheck::Headroom, "port-buffer"},
      {"junos.conf", "code-point 011010 {", "code-point 011010 { mru 1500;", AuditCheck::Mtu, "mru"},
      {"junos.conf", "map loss-priority any", "map loss-priority high", AuditCheck::LateMarking,
       "explicit-congestion"},
      {"nxos.cfg", "description management", "mtu 9216\n  no shutdown", AuditCheck::LossyClass,
       "Ethernet1/3"},
      {"nxos.cfg", "input SORT",
       "input SORT\n  switchport access vlan 7\ninterface Vlan7\n  ip address 192.0.2.1/24", AuditCheck::Mtu,
       "Vlan7"},
      {"sonic.json", R"("PORT": {)",
       R"("PORTCHANNEL": {"P1": {"mtu": "1500"}}, "PORTCHANNEL_MEMBER": {"P1|Ethernet0": {}}, "PORT": {)",
       AuditCheck::Mtu, "PORTCHANNEL"},
      {"nic.txt", "1   0   0   0   0\n",
       "1   0   0   0   0\nReceive buffer size (bytes): 9,0,0,0,0,0,0,0,\n buffer 0 0 0 1 0 0 0 0\n",
       AuditCheck::Headroom, "Receive buffer"},
      {"nvue.txt", "link speed 400G", "link mtu 1500", AuditCheck::Mtu, "mtu 1500"},
      {"startup.yaml", "'3': {}", "'4': {}", AuditCheck::PriorityMismatch, "'4'"},
      {"startup.yaml", "state: enable", "state: disable", AuditCheck::Watchdog, "state: disable"},
      {"startup.yaml", "min-threshold: 400000", "min-threshold: 4000000", AuditCheck::LateMarking,
       "min-threshold"},
      {"nv-show.txt", "enabled-tc        3", "enabled-tc        0", AuditCheck::PfcWithoutEcn, "enabled-tc"},
      {"nv-show.txt", "trust-mode        dscp", "trust-mode        pcp", AuditCheck::TrustMismatch,
       "trust-mode"},
      {"nv-show.txt", "strict-priority", "DWRR-10%", AuditCheck::CnpPriority, "DWRR-10%"},
      {"junos.conf", " no-loss", "", AuditCheck::LossyClass, "class rdma queue-num"},
      {"junos.conf", " af31", "", AuditCheck::DscpMismatch, "dscp by-dscp {"},
      {"junos.conf", "pfc-priority 3", "pfc-priority 4", AuditCheck::PriorityMismatch, "pfc-priority 4"},
      {"junos.conf", "flow-control-queue 5", "flow-control-queue 3", AuditCheck::PausesIgnored,
       "code-point 011 {"},
      {"junos.conf", "explicit-congestion", "inactive: explicit-congestion", AuditCheck::PfcWithoutEcn,
       "marking {"},
      {"junos.conf", "[ 30 80 ]", "[ 100 100 ]", AuditCheck::LateMarking, "fill-level"},
      {"junos.conf", "strict-high", "low", AuditCheck::CnpPriority, "priority low;"},
      {"junos.conf", "mtu 9216;", "unit 0 { family inet { address 192.0.2.1/31; } }", AuditCheck::Mtu,
       "et-0/0/0"},
      {"junos.conf", "pfc-watchdog;", "", AuditCheck::Watchdog, "pause {"},
      {"junos.conf", "system {", "protocols { dcbx { interface all; } }\nsystem {", AuditCheck::Dcbx, "dcbx"},
      {"nxos.cfg", "dscp 24,26", "dscp 24", AuditCheck::DscpMismatch, "SORT"},
      {"nxos.cfg", "pfc-cos 3", "pfc-cos 4", AuditCheck::PriorityMismatch, "pfc-cos 4"},
      {"nxos.cfg", "  service-policy type network-qos PAUSE\n", "", AuditCheck::LossyClass, "system qos"},
      {"nxos.cfg", " ecn\n", "\n", AuditCheck::PfcWithoutEcn, "random-detect"},
      {"nxos.cfg", "pause pfc", "pause buffer-size 500000 pause-threshold 300000 resume-threshold 200000 pfc",
       AuditCheck::LateMarking, "random-detect"},
      {"nxos.cfg", "pause pfc", "pause buffer-size 605000 pause-threshold 600000 resume-threshold 500000 pfc",
       AuditCheck::Headroom, "buffer-size"},
      {"nxos.cfg", "priority level 1", "bandwidth remaining percent 1", AuditCheck::CnpPriority,
       "c-out-8q-q7"},
      {"nxos.cfg", "mode on", "mode auto", AuditCheck::Dcbx, "mode auto"},
      {"nxos.cfg", "priority-flow-control watch-dog-interval on\nclass", "class", AuditCheck::Watchdog,
       "watch-dog"},
      {"nxos.cfg", "match dscp 24,26", "match cos 3", AuditCheck::TrustMismatch, "match cos 3"},
      {"nxos.cfg", "pfc-cos 3", "pfc-cos 3 receive", AuditCheck::LossyClass, "receive"},
      {"nxos.cfg", "system qos", "priority-flow-control override-interface mode off\nsystem qos",
       AuditCheck::LossyClass, "override-interface"},
      {"nxos.cfg", "interval on\n  service", "interval on disable-action\n  service", AuditCheck::Watchdog,
       "disable-action"},
      {"nxos.cfg", "input SORT", "input SROT", AuditCheck::Reference, "SROT"},
      {"nxos.cfg", "input SORT", "input SORT\n  no mtu", AuditCheck::Mtu, "Ethernet1/1-2"},
      {"nxos.cfg", "system qos", "no policy-map type queuing SERVE\nsystem qos", AuditCheck::Reference,
       "output SERVE"},
      {"nxos.cfg", "description management", "mtu 9216", AuditCheck::LossyClass, "Ethernet1/3"},
      {"eos.cfg", "hostname spine2", "hostname spine2\nqos map dscp 26 to traffic-class 2",
       AuditCheck::DscpMismatch, "qos map"},
      {"eos.cfg", "3 no-drop", "3 no-drop\n   no priority-flow-control priority 3 no-drop",
       AuditCheck::LossyClass, "priority-flow-control on"},
      {"eos.cfg", "400 kbytes maximum-threshold 1600 kbytes", "40 mbytes maximum-threshold 80 mbytes",
       AuditCheck::LateMarking, "40 mbytes"},
      {"eos.cfg", "timeout 0.2", "timeout 0.2\npriority-flow-control pause watchdog action notify-only",
       AuditCheck::Watchdog, "notify-only"},
      {"eos.cfg", "trust dscp", "trust cos", AuditCheck::TrustMismatch, "trust cos"},
      {"eos.cfg", "priority 3 no-drop", "priority 4 no-drop", AuditCheck::PriorityMismatch,
       "priority-flow-control on"},
      {"eos.cfg", "random-detect ecn", "random-detect drop", AuditCheck::PfcWithoutEcn, "uc-tx-queue 3"},
      {"eos.cfg", "uc-tx-queue 3", "uc-tx-queue 7\n      no priority\n   uc-tx-queue 3",
       AuditCheck::CnpPriority, "no priority"},
      {"eos.cfg", "   mtu 9214\n", "", AuditCheck::Mtu, "Ethernet1/1"},
      {"eos.cfg", "priority-flow-control pause watchdog default timeout 0.2", "", AuditCheck::Watchdog,
       "Ethernet1/1"},
      {"nic.txt", "OS controlled", "Firmware controlled", AuditCheck::Dcbx, "Firmware"},
      {"nic.txt", "state: dscp", "state: pcp", AuditCheck::TrustMismatch, "state: pcp"},
      {"nic.txt", "0   0   0   1   0", "0   0   0   0   1", AuditCheck::PriorityMismatch, "enabled"},
      {"nic.txt", "mtu 9000", "mtu 1500", AuditCheck::Mtu, "mtu 1500"},
      {"nic.txt", "$ ip link show eth2", "/sys/class/net/eth2/ecn/roce_rp/enable/3:0",
       AuditCheck::PfcWithoutEcn, "roce_rp"},
      {"nccl.env", "TC=106", "TC=26", AuditCheck::TrafficClass, "TC=26"},
      {"nccl.env", "TC=106", "TC=106 NCCL_NET=Socket", AuditCheck::TrafficClass, "Socket"},
      {"nccl.env", "TC=106", "TC=107", AuditCheck::TrafficClass, "TC=107"},
      {"nccl.env", "CONNECTION=8", "CONNECTION=1", AuditCheck::QueuePairs, "CONNECTION=1"},
      {"nccl.env", "CONNECTION=8", "CONNECTION=128", AuditCheck::QueuePairs, "CONNECTION=128"},
  };
  for (const InjectedMisconfiguration& test_case : cases) {
    SCOPED_TRACE(test_case.file_name + ": " + test_case.replacement_text);
    const formats::QosFileText modified_file =
        load_roce_example(test_case.file_name, test_case.original_text, test_case.replacement_text);
    const AuditResult result = audit_texts(
        {test_case.file_name == "nic.txt" ? load_roce_example("sonic.json") : load_roce_example("nic.txt"),
         test_case.file_name == "nccl.env" ? load_roce_example("sonic.json") : load_roce_example("nccl.env"),
         modified_file});
    EXPECT_TRUE(result.has_faults());
    EXPECT_LE(result.findings.size(), 2) << "one misconfiguration causes at most two findings";
    const auto matching_finding =
        std::ranges::find(result.findings, test_case.expected_check, &AuditFinding::check);
    if (matching_finding == result.findings.end()) {
      ADD_FAILURE() << "found only " << testing::PrintToString(list_finding_checks(result));
      continue;
    }
    std::string_view remainder = modified_file.text;
    std::string_view line;
    for (int number = 0; number < matching_finding->location.source.line; ++number)
      line = formats::consume_line(remainder);
    EXPECT_EQ(matching_finding->location.source.file, test_case.file_name);
    EXPECT_THAT(std::string(line), HasSubstrings(test_case.expected_line_text));
    const report::FindingDescription description = report::describe_finding(*matching_finding);
    EXPECT_FALSE(description.code.empty() || description.effect.empty() || description.fix.empty());
  }
}

TEST(Audit, InfersDscpFromSwitchWithoutHostConfig) {
  const formats::QosFileText dscp3_config = load_roce_example("sonic.json", R"("26": "3")", R"("3": "3")");
  EXPECT_EQ(audit_texts({dscp3_config}).route.data_marks.dscp, 3);
  EXPECT_THAT(list_finding_checks(audit_texts({dscp3_config})), ElementsAre("note traffic-class"));
  EXPECT_FALSE(audit_texts({dscp3_config}).has_faults());
  EXPECT_THAT(list_finding_checks(audit_texts({dscp3_config}, {.dscp = 3})), IsEmpty());
  EXPECT_THAT(list_finding_checks(audit_texts({dscp3_config, load_roce_example("nic.txt")})),
              ElementsAre("error dscp-mismatch"));
  EXPECT_THAT(
      report::describe_finding(audit_texts({dscp3_config, load_roce_example("nccl.env")}).findings.at(0)).fix,
      HasSubstrings("NCCL_IB_TC to 14"));
  EXPECT_THAT(list_finding_checks(audit_texts({load_roce_example("nvue.txt", "lossless", "lossy")})),
              ElementsAre("warning ecn-without-pfc"));
}

TEST(Audit, NonRocePortRequiresNoPfc) {
  EXPECT_THAT(list_finding_checks(audit_texts({load_roce_example("nxos.cfg", "description management",
                                                                 "mtu 9216\n  switchport mode trunk")})),
              IsEmpty());
}

TEST(Audit, ReportsUnsetTrafficClassUnlessForcedByNic) {
  std::vector<formats::QosFileText> files{load_roce_example("sonic.json"),
                                          load_roce_example("nccl.env", "_TC=", "_GID_INDEX=")};
  EXPECT_THAT(list_finding_checks(audit_texts(files)), ElementsAre("warning traffic-class"));
  files.push_back({"f", "echo 106 > /sys/class/infiniband/mlx5_0/tc/1/traffic_class"});
  EXPECT_THAT(list_finding_checks(audit_texts(files)), IsEmpty());
}

TEST(Audit, ShellExpandedValueIsUncheckedNotUnset) {
  const auto audit_script = [](const std::string& script) {
    return list_finding_checks(audit_texts({load_roce_example("sonic.json"), {"f", script}}));
  };
  EXPECT_THAT(audit_script("export NCCL_IB_TC=$TC\nexport NCCL_IB_QPS_PER_CONNECTION=$((2*4))"), IsEmpty());
  EXPECT_THAT(audit_script(load_roce_example("nccl.env").text + "unset NCCL_IB_TC"),
              ElementsAre("warning traffic-class"));
}

TEST(Audit, LaterValidNicsDoNotMaskMisconfiguredNic) {
  const auto audit_hosts = [](const std::string& hosts) {
    std::vector<std::string> findings;
    for (const AuditFinding& finding : audit_texts({load_roce_example("sonic.json"), {"f", hosts}}).findings)
      findings.push_back(std::format("{} {} {}", get_enum_name(finding.severity),
                                     get_enum_name(finding.check), finding.location.source.line));
    return findings;
  };
  EXPECT_THAT(audit_hosts("eth0/ecn/roce_rp/enable/3:0\neth1/ecn/roce_rp/enable/3:1"),
              ElementsAre("warning pfc-without-ecn 1"));
  EXPECT_THAT(audit_hosts("eth0/ecn/roce_rp/enable/3:0\necho 1 > eth0/ecn/roce_rp/enable/3"), IsEmpty());
  EXPECT_THAT(
      audit_hosts("mlx5_0/tc/1/traffic_class:Global tclass=0\nmlx5_1/tc/1/traffic_class:Global tclass=106"),
      ElementsAre("warning dscp-mismatch 1"));
  EXPECT_THAT(audit_hosts("a:1:1 [0] NCCL INFO NCCL_IB_TC set by environment to 0.\n"
                          "b:1:1 [0] NCCL INFO NCCL_IB_TC set by environment to 106.\n"
                          "b:1:1 [0] NCCL INFO NCCL_IB_QPS_PER_CONNECTION set by environment to 4."),
              ElementsAre("warning dscp-mismatch 1"));
  EXPECT_THAT(audit_hosts("hca_id: mlx5_0\n active_mtu: 1024 (3)\nhca_id: mlx5_1\n active_mtu: 4096 (5)"),
              ElementsAre("note mtu 2"));
  const std::string nics = "mlnx_qos -i a --trust dscp\nmlnx_qos -i b --trust dscp\nip link set b mtu 9000\n";
  EXPECT_THAT(audit_hosts(nics + "ip link set dev a mtu 1500"), ElementsAre("warning mtu 4"));
  EXPECT_THAT(audit_hosts(nics + "2: eno1: <UP> mtu 1500 qdisc mq"), IsEmpty());
}

TEST(Audit, DistinguishesEqualPortNamesAcrossHosts) {
  const std::string valid_text = load_roce_example("nic.txt").text;
  const auto add_host_prefix = [](std::string_view text, std::string_view host, bool uses_pdsh) {
    std::string combined;
    formats::for_each_line(text, [&](std::string_view line, int /*number*/) {
      if (line.starts_with('$') && !uses_pdsh) combined += std::format("root@{}:~", host);
      if (uses_pdsh) combined += std::format("{}: ", host);
      combined += std::format("{}\n", line);
    });
    return combined;
  };
  const auto has_faults = [](const std::string& hosts) {
    return audit_texts({load_roce_example("sonic.json"), {"f", hosts}}).has_faults();
  };
  const std::string lossy = load_roce_example("nic.txt", "0   1   0", "0   0   0").text;
  EXPECT_TRUE(has_faults(lossy + valid_text));
  for (const bool uses_pdsh : {false, true}) {
    EXPECT_FALSE(has_faults(add_host_prefix(valid_text, "a", uses_pdsh) +
                            add_host_prefix(valid_text, "b", uses_pdsh)));
    for (const std::string& invalid_text : {lossy, load_roce_example("nic.txt", "mtu 9000", "mtu 1500").text})
      EXPECT_TRUE(has_faults(add_host_prefix(invalid_text, "a", uses_pdsh) +
                             add_host_prefix(valid_text, "b", uses_pdsh)));
  }
}

TEST(Audit, FixReferencesPortProfile) {
  formats::QosFileText config = load_roce_example("nvue.txt");
  config.text += "nv set qos mapping own trust l2\nnv set interface swp2 qos mapping profile own\n";
  EXPECT_THAT(
      report::describe_finding(audit_texts({load_roce_example("nic.txt"), config}).findings.at(0)).fix,
      HasSubstrings("mapping own trust"));
}

TEST(Audit, RejectsMisspelledState) {
  EXPECT_THAT(get_error_message([] { audit_texts({load_roce_example("nvue.txt", "lossless", "losy")}); }),
              HasSubstrings("losy"));
  EXPECT_THAT(get_error_message(
                  [] { audit_texts({load_roce_example("nvue.txt", "state enable", "state disalbe")}); }),
              HasSubstrings("disalbe"));
}

TEST(Audit, IgnoresEchoedAndConditionalAssignments) {
  formats::QosFileText script = load_roce_example("nccl.env");
  script.text +=
      "echo use NCCL_IB_TC=160 elsewhere\nif [ -n \"$DEBUG\" ]; then\n  export NCCL_IB_DISABLE=1\nfi\n";
  EXPECT_FALSE(audit_texts({load_roce_example("sonic.json"), script}).has_faults());
  script.text += "export NCCL_IB_DISABLE=1\n";
  EXPECT_TRUE(audit_texts({load_roce_example("sonic.json"), script}).has_faults());
}

TEST(Audit, UnusedJunosPortRequiresNoMtu) {
  EXPECT_THAT(list_finding_checks(
                  audit_texts({{"f", load_roce_example("junos.conf").text +
                                         "set interfaces et-0/0/9 unit 0 family inet\n"
                                         "set class-of-service interfaces et-0/0/9 scheduler-map ports\n"}})),
              IsEmpty());
}

TEST(Audit, AcceptsSingleQpWithAdaptiveRouting) {
  const formats::QosFileText single_qp_env = load_roce_example("nccl.env", "=8", "=1");
  EXPECT_THAT(list_finding_checks(audit_texts({load_roce_example("nvue.txt"), single_qp_env})),
              ElementsAre("warning queue-pairs"));
  formats::QosFileText adaptive = load_roce_example("nvue.txt");
  adaptive.text += "nv set router adaptive-routing enable on\n";
  EXPECT_THAT(list_finding_checks(audit_texts({adaptive, single_qp_env})),
              ElementsAre("warning queue-pairs"));
  adaptive.text += "nv set interface swp3-4 router adaptive-routing enable on\n";
  EXPECT_THAT(list_finding_checks(audit_texts({adaptive, single_qp_env})), IsEmpty());
}

TEST(Audit, ReportsHeadroomForCableLongerThanConfigured) {
  for (const char* name : {"sonic.json", "nvue.txt", "junos.conf", "nxos.cfg"}) {
    EXPECT_THAT(
        list_finding_checks(audit_texts({load_roce_example(name)}, {.switch_cable_length = Length(30)})),
        IsEmpty())
        << name;
    EXPECT_THAT(
        list_finding_checks(audit_texts({load_roce_example(name)}, {.switch_cable_length = Length(500)})),
        ElementsAre("error headroom"))
        << name;
  }
  for (const auto& [setting, length_meters] : {std::pair("roce cable-length 20", 20), {"roce", 100}}) {
    const formats::QosFileText nvue =
        load_roce_example("nvue.txt", "pfc default-global cable-length 50", setting);
    EXPECT_FALSE(audit_texts({nvue}, {.switch_cable_length = Length(length_meters)}).has_faults()) << setting;
    EXPECT_TRUE(audit_texts({nvue}, {.switch_cable_length = Length(length_meters + 1)}).has_faults())
        << setting;
  }
  EXPECT_THAT(
      list_finding_checks(audit_texts({load_roce_example("nic.txt")}, {.host_cable_length = Length(30)})),
      ElementsAre("error headroom"));
  EXPECT_THAT(list_finding_checks(
                  audit_texts({load_roce_example("nic.txt"), load_roce_example("sonic.json", "5m", "40m")})),
              ElementsAre("note headroom"));
  EXPECT_THAT(
      list_finding_checks(audit_texts({load_roce_example("pg_profile_lookup.ini", "90000", "40000")})),
      ElementsAre("warning headroom"));
}

TEST(Audit, ListsUnspecifiedSettingsAsUnchecked) {
  const auto list_unchecked_items = [](const char* name) {
    return audit_texts({load_roce_example(name)}).unchecked_items;
  };
  const auto is_setting = [](UncheckedSetting setting) {
    return testing::Field(&UncheckedItem::setting, setting);
  };
  using enum UncheckedSetting;
  const std::vector<UncheckedItem> items = list_unchecked_items("nv-show.txt");
  for (const UncheckedSetting setting : {Watchdog, PortMtu, XoffThreshold, Nics})
    EXPECT_THAT(items, testing::Contains(is_setting(setting)));
  const auto is_headroom =
      testing::AnyOf(is_setting(Headroom), is_setting(EcnAndHeadroom), is_setting(DynamicHeadroom),
                     is_setting(SwitchCableLength), is_setting(CableLength), is_setting(LinkRate),
                     is_setting(LinkRateAndCableLength));
  EXPECT_THAT(items, testing::Contains(is_headroom));
  EXPECT_THAT(items, testing::Contains(UncheckedItem{HostDscp, 26}));
  EXPECT_THAT(
      list_unchecked_items("sonic.json"),
      testing::Not(testing::Contains(testing::AnyOf(
          is_setting(Watchdog), is_headroom, is_setting(XoffThreshold), is_setting(EcnThresholdUnit)))));
  EXPECT_THAT(
      list_unchecked_items("nxos.cfg"),
      testing::Contains(testing::AllOf(
          is_setting(NonRocePorts), testing::Field(&UncheckedItem::port_names, ElementsAre("Ethernet1/3")))));
}

TEST(Audit, SimulatesEachFaultAgainstFixedBaseline) {
  const TemporaryDirectory directory;
  AuditRequest request{{FABRICAST_SOURCE_DIR "/examples/roce/faulty-nvue.txt"}};
  request.scenario.file =
      directory.write_file("s.toml",
                           "[cluster]\ngpu = 'h100'\ngpus = 16\n[[job]]\nkind = "
                           "'traffic'\npattern = 'incast'\nsenders = 8\nsize = '500kB'\n");
  Warnings warnings;
  const AuditResult result = run_audit(request, {.engine = sim::EngineKind::Packet}, warnings);
  ASSERT_THAT(list_finding_checks(result),
              ElementsAre("warning pfc-without-ecn", "warning headroom", "warning watchdog"));
  const AuditCosts& costs = *result.costs;
  ASSERT_EQ(costs.single_fault_runs.size(), 2);
  EXPECT_THAT(costs.unsimulated_finding_indices, ElementsAre(2));
  EXPECT_EQ(costs.all_fixed_run.counters->drop_count, 0);
  const AuditRun& no_ecn_run = costs.single_fault_runs[0];
  EXPECT_EQ(no_ecn_run.counters->ecn_mark_count + no_ecn_run.counters->drop_count, 0);
  EXPECT_GT(no_ecn_run.counters->pause_count, 0);
  const AuditRun& low_headroom_run = costs.single_fault_runs[1];
  EXPECT_THAT(low_headroom_run.finding_indices, ElementsAre(1));
  EXPECT_GT(low_headroom_run.counters->headroom_drop_count, 0);
  EXPECT_GT(low_headroom_run.job_times.at(0), costs.all_fixed_run.job_times.at(0));
}

}  // namespace
}  // namespace fabricast::audit
