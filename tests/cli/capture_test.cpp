// Tests that decode the pcap files of simulation runs with tshark.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdio>
#include <format>
#include <map>
#include <set>

#include "cli/cli_runner.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Field values of one frame, keyed by the short names defined in decode_pcap().
using DecodedFrame = std::map<std::string, std::string>;

constexpr std::string_view kIncastCommand =
    "simulate examples/incast.toml --engine packet --set job.senders=4 --json";

std::vector<DecodedFrame> decode_pcap(const std::filesystem::path& file) {
  const std::map<std::string, std::string> fields{{"time", "frame.time_epoch"},
                                                  {"length", "frame.len"},
                                                  {"kept", "frame.cap_len"},
                                                  {"summary", "_ws.col.Info"},
                                                  {"expert", "_ws.expert"},
                                                  {"malformed", "_ws.malformed"},
                                                  {"checksum", "ip.checksum.status"},
                                                  {"dscp", "ip.dsfield.dscp"},
                                                  {"ecn", "ip.dsfield.ecn"},
                                                  {"source port", "udp.srcport"},
                                                  {"port", "udp.dstport"},
                                                  {"udp", "udp.payload"},
                                                  {"opcode", "infiniband.bth.opcode"},
                                                  {"psn", "infiniband.bth.psn"},
                                                  {"qp", "infiniband.bth.destqp"},
                                                  {"bth", "infiniband.bth"},
                                                  {"syndrome", "infiniband.aeth.syndrome"},
                                                  {"message", "infiniband.reth.dmalen"},
                                                  {"lane", "infiniband.lrh.vl"},
                                                  {"words", "infiniband.lrh.pktlen"},
                                                  {"limit", "infiniband_link.fccl"},
                                                  {"credit lane", "infiniband_link.vl"},
                                                  {"paused", "macc.cbfc.enbv"},
                                                  {"quanta", "macc.cbfc.pause_time.c3"}};
  std::string command = std::format("tshark -n -r '{}' -o ip.check_checksum:TRUE -T fields", file.string());
  for (const auto& field : fields) command += " -e " + field.second;
  const std::string listing_path = file.string() + ".txt";
  // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor): one thread, and a fixed command
  EXPECT_EQ(std::system(std::format("{} >'{}'", command, listing_path).c_str()), 0)
      << "./dev test installs tshark";

  std::vector<DecodedFrame> frames;
  std::ifstream lines(listing_path);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    DecodedFrame& frame = frames.emplace_back();
    for (const auto& field : fields) std::getline(cells, frame[field.first], '\t');
  }
  return frames;
}

/// Captures the incast scenario with `flags`. Fails the test if tshark reports any frame as malformed.
std::vector<DecodedFrame> capture_frames(const std::string& flags) {
  const TemporaryDirectory directory;
  const CliResult run = run_command_line(
      std::format("{} {} --pcap {}/c.pcap", kIncastCommand, flags, directory.get_path().string()));
  EXPECT_EQ(run.exit_status, 0) << run.err;
  std::vector<DecodedFrame> frames = decode_pcap(directory.get_path() / "c.pcap");
  const auto is_malformed = [](const DecodedFrame& frame) {
    return !frame.at("expert").empty() || !frame.at("malformed").empty() ||
           frame.at("summary").contains("Malformed") || frame.at("checksum") == "0";
  };
  EXPECT_EQ(std::ranges::count_if(frames, is_malformed), 0);
  EXPECT_TRUE(std::ranges::is_sorted(frames, {},
                                     [](const DecodedFrame& frame) { return std::stod(frame.at("time")); }));
  return frames;
}

std::vector<DecodedFrame> filter_frames(std::vector<DecodedFrame> frames, const std::string& field,
                                        const std::string& value) {
  std::erase_if(frames, [&](const DecodedFrame& frame) { return frame.at(field) != value; });
  return frames;
}

std::set<std::string> collect_field_values(const std::vector<DecodedFrame>& frames,
                                           const std::string& field) {
  std::set<std::string> values;
  for (const DecodedFrame& frame : frames) values.insert(frame.at(field));
  return values;
}

TEST(Capture, RoceWritesMatchSimulatedSizesAndOrder) {
  const auto frames = capture_frames("--fabric roce-default --set job.size=12289B --set job.senders=1");
  const auto data = filter_frames(frames, "dscp", "26");
  ASSERT_EQ(data.size(), 4);
  // `expected` holds (opcode, length) pairs. The captured overhead is 58 B: 82 B minus 24 B that a capture
  // omits. The first packet adds a 16 B RETH; the last has its payload padded to 4 B and adds 4 B of
  // immediate data.
  const std::vector<std::pair<int, int>> expected{
      {6, 4096 + 58 + 16}, {7, 4096 + 58}, {7, 4096 + 58}, {9, 4 + 58 + 4}};
  for (std::size_t psn = 0; psn < data.size(); ++psn) {
    EXPECT_EQ(std::pair(std::stoi(data[psn].at("opcode")), std::stoi(data[psn].at("length"))), expected[psn]);
    EXPECT_EQ(data[psn].at("psn"), std::to_string(psn));
  }
  EXPECT_EQ(data[0].at("message"), "12289");
  EXPECT_EQ(data[1].at("time"), "0.000000083");  // serialization time of 4,194 B at 400 Gb/s
  EXPECT_THAT(collect_field_values(data, "ecn"), ElementsAre("2"));
  EXPECT_THAT(collect_field_values(frames, "port"), ElementsAre("4791"));
  EXPECT_EQ(collect_field_values(frames, "qp").size(), 1);
  const DecodedFrame& ack = frames.back();
  EXPECT_THAT((std::array{ack.at("opcode"), ack.at("syndrome"), ack.at("psn"), ack.at("length")}),
              ElementsAre("17", "31", "3", "62"));
}

TEST(Capture, RoceCaptureContainsNaksCnpsAndPfcFrames) {
  const auto frames = capture_frames(
      "--fabric roce-default --set network.loss=0.01 --set fabric.roce-default.pause_above=100kB");
  const auto congestion_notifications = filter_frames(frames, "opcode", "129");
  EXPECT_THAT(collect_field_values(congestion_notifications, "dscp"), ElementsAre("48"));
  EXPECT_THAT(collect_field_values(congestion_notifications, "length"), ElementsAre("74"));
  const auto pauses = filter_frames(frames, "paused", "0x0008");
  EXPECT_THAT(collect_field_values(pauses, "quanta"), ElementsAre("0", "65535"));
  EXPECT_THAT(collect_field_values(pauses, "length"), ElementsAre("60"));

  // Go-back-N retransmits the PSN in the NAK, so that PSN appears both before and after the NAK.
  const auto nak =
      std::ranges::find(frames, "96", [](const DecodedFrame& frame) { return frame.at("syndrome"); });
  ASSERT_NE(nak, frames.end());
  for (const std::vector<DecodedFrame>& part :
       {std::vector(frames.begin(), nak), std::vector(nak, frames.end())})
    EXPECT_THAT(collect_field_values(filter_frames(part, "dscp", "26"), "psn"),
                testing::Contains(nak->at("psn")));
}

TEST(Capture, EcnMarksAppearOnReceiverLink) {
  const CliResult run = run_command_line(std::format("{} --fabric roce-default", kIncastCommand));
  const std::size_t link_name_offset = run.out.find("leaf0:nic");
  const auto frames = capture_frames(
      "--fabric roce-default --link " +
      run.out.substr(link_name_offset, run.out.find('"', link_name_offset) - link_name_offset));
  EXPECT_THAT(run.out,
              HasSubstrings(
                  std::format("\"ecn_marks\": {},", filter_frames(frames, "ecn", "3").size()),
                  std::format("\"congestion_notices\": {},", filter_frames(frames, "opcode", "129").size())));
  EXPECT_THAT(filter_frames(frames, "ecn", "3"), testing::Not(IsEmpty()));
}

TEST(Capture, InfiniBandCaptureContainsVirtualLanesCreditsAndCnps) {
  const auto frames = capture_frames(
      "--fabric infiniband --set job.traffic_class=2 --set fabric.infiniband.congestion_control=becn --set "
      "fabric.infiniband.lane_buffer=128KiB");
  const auto middle_frames = filter_frames(frames, "opcode", "7");
  EXPECT_EQ(middle_frames.size(), 2'000'000 / 4096 - 1);
  EXPECT_THAT(collect_field_values(middle_frames, "length"), ElementsAre("4122"));
  EXPECT_THAT(collect_field_values(middle_frames, "words"), ElementsAre("1030"));
  EXPECT_THAT(collect_field_values(middle_frames, "lane"), ElementsAre("0x02"));
  EXPECT_THAT(collect_field_values(filter_frames(frames, "opcode", "17"), "length"), ElementsAre("30"));
  const auto congestion_notifications = filter_frames(frames, "opcode", "128");
  ASSERT_THAT(congestion_notifications, testing::Not(IsEmpty()));
  EXPECT_EQ(congestion_notifications.front().at("bth").substr(8, 2), "40");
  // The credit limit is the buffer's 2,048 blocks plus 65 blocks per forwarded packet.
  const auto credits = filter_frames(frames, "credit lane", "2");
  ASSERT_GE(credits.size(), middle_frames.size());
  EXPECT_EQ(credits[1].at("limit"), std::to_string(2048 + 2 * 65));
}

TEST(Capture, DecodesInNetworkReductionAndReceiverCreditPackets) {
  const TemporaryDirectory directory;
  const std::string scenario =
      directory.write_file("s.toml",
                           "[cluster]\ngpu='h100'\ngpus=32\n[nccl]\nalgo='CollNetDirect'\n[["
                           "job]]\nkind='collective'\nop='all_reduce'\nsize='1MB'\n");
  ASSERT_EQ(
      run_command_line(
          std::format("simulate {0} --fabric infiniband-sharp --engine packet --pcap {0}.pcap", scenario))
          .exit_status,
      0);
  const auto frames = decode_pcap(scenario + ".pcap");
  EXPECT_THAT(collect_field_values(frames, "expert"), ElementsAre(""));
  EXPECT_THAT(collect_field_values(frames, "opcode"), testing::Contains("7"));
  EXPECT_THAT(collect_field_values(
                  capture_frames("--fabric roce-default --set fabric.roce.receiver_credits=true"), "opcode"),
              testing::Contains("192"));
}

TEST(Capture, UltraEthernetCaptureContainsSprayedAndTrimmedPackets) {
  const CliResult run = run_command_line(std::format("{} --fabric uec", kIncastCommand));
  const std::size_t link_name_offset = run.out.find("leaf0:nic");
  const auto frames = capture_frames(
      "--fabric uec --link " +
      run.out.substr(link_name_offset, run.out.find('"', link_name_offset) - link_name_offset));
  EXPECT_THAT(collect_field_values(frames, "port"), ElementsAre("4793"));
  const auto full_size_frames = filter_frames(frames, "length", std::to_string(4096 + 122 - 24));
  EXPECT_GT(collect_field_values(full_size_frames, "source port").size(), 32);
  EXPECT_THAT(full_size_frames.at(0).at("udp"),
              testing::StartsWith("118"));  // PDS unordered request with a standard SES header
  const auto trimmed = filter_frames(frames, "dscp", "52");
  EXPECT_THAT(collect_field_values(trimmed, "length"), ElementsAre("124"));
  const auto nack_count = std::ranges::count_if(
      frames, [](const DecodedFrame& frame) { return frame.at("udp").starts_with("50"); });
  EXPECT_THAT(run.out, HasSubstrings(std::format("\"trims\": {},", trimmed.size())));
  EXPECT_GT(nack_count, 0);
  EXPECT_LE(nack_count, trimmed.size());
  EXPECT_THAT(collect_field_values(capture_frames("--fabric uec-htsim --set job.size=8KiB"), "length"),
              ElementsAre("4160", "64"));
}

TEST(Capture, SnapLengthPreservesHeadersAndOriginalLength) {
  const TemporaryDirectory directory;
  run_command_line(std::format("{} --fabric roce --snaplen 128 --pcap {}/c.pcap", kIncastCommand,
                               directory.get_path().string()));
  const auto middle_frames = filter_frames(decode_pcap(directory.get_path() / "c.pcap"), "opcode", "7");
  EXPECT_THAT(collect_field_values(middle_frames, "kept"), ElementsAre("128"));
  EXPECT_THAT(collect_field_values(middle_frames, "length"), ElementsAre("4154"));
}

TEST(Capture, VariablesCsvRecordsRateDecrease) {
  const TemporaryDirectory directory;
  const std::filesystem::path file = directory.get_path() / "v.csv";
  ASSERT_EQ(
      run_command_line(std::format("{} --fabric roce-default --variables {}", kIncastCommand, file.string()))
          .exit_status,
      0);
  const std::vector<std::string> rows = split_trimmed(read_file_text(file), '\n');
  EXPECT_EQ(rows.at(0), "time_s,from,to,queue_pair,variable,value");
  std::vector<double> rates;
  for (const std::string& row : rows) {
    if (const auto cells = split_trimmed(row, ','); cells.at(4) == "rate_bytes_per_s")
      rates.push_back(std::stod(cells.at(5)));
  }
  EXPECT_EQ(rates.at(0), 50e9);
  EXPECT_LT(std::ranges::min(rates), 25e9);
}

TEST(Capture, RejectedCommandCreatesAndModifiesNoFiles) {
  const TemporaryDirectory directory;
  const std::string existing_file = directory.write_file("old.pcap", "old");
  const std::string run = std::format("{} --fabric infiniband --gpus 128 ", kIncastCommand);
  const std::string capture_command = run + "--pcap " + existing_file;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"simulate examples/incast.toml --fabric roce --pcap " + existing_file, "add --engine packet"},
      {run + "--link nic0", "add --pcap"},
      {run + "--pcap " + existing_file + "/no/c.pcap", "cannot write"},
      {run + "--pcap " + directory.get_path().string(), "cannot write"},
      {capture_command + " --variables " + existing_file, "would overwrite"},
      {capture_command + " --link laef1:nic1", "did you mean 'leaf1'?"},
      {capture_command + " --link nic128", "use nic0 to nic127, leaf0 to leaf"},
      {capture_command + " --link leaf0", "write leaf0:NAME"},
      {capture_command + " --link nic0:nic1", "no cable connects"},
      {capture_command + " --link leaf0:spine0:99", "give a cable number from 1"},
      {run + "--link leaf0:spine0 --variables " + existing_file, "joins two switches"},
      {"simulate examples/incast.toml --engine packet --fabric ideal --pcap " + existing_file,
       "nothing to record"}};
  for (const auto& [line, message] : cases) {
    const CliResult rejected_run = run_command_line(line);
    EXPECT_EQ(rejected_run.exit_status, 2) << line;
    EXPECT_THAT(rejected_run.err, HasSubstrings(message)) << line;
  }
  EXPECT_EQ(read_file_text(existing_file), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory.get_path()), {}), 1);
}

TEST(Capture, IsCommittedWhenJobStalls) {
  const TemporaryDirectory directory;
  const CliResult run = run_command_line(
      std::format("{} --fabric infiniband --set fault.kind=link-down --set fault.where=nics --set "
                  "fault.count=32 --pcap {}/c.pcap",
                  kIncastCommand, directory.get_path().string()));
  EXPECT_EQ(run.exit_status, 3) << run.err;
  EXPECT_THAT(filter_frames(decode_pcap(directory.get_path() / "c.pcap"), "opcode", "6"),
              testing::Not(IsEmpty()));
}

}  // namespace
}  // namespace fabricast::cli
