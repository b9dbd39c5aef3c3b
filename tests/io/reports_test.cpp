// What goes into logs and summaries.

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "vpipe/io/log.hpp"
#include "vpipe/io/totals.hpp"

namespace vpipe::io {

TEST_CASE("only the secrets of a URL are hidden") {
  CHECK(without_passwords("cannot read rtsp://me:p@ss/w:rd@camera:554/live: refused") ==
        "cannot read rtsp://me:***@camera:554/live: refused");
  CHECK(without_passwords("rtsp://me:two words@camera or ftp://you:x@host") ==
        "rtsp://me:***@camera or ftp://you:***@host");
  CHECK(without_passwords("srt://host:9000?mode=caller&PassPhrase=abc&latency=5 failed") ==
        "srt://host:9000?mode=caller&PassPhrase=***&latency=5 failed");
  CHECK(without_passwords("srt://host:1?streamid=publish:a:me:x&latency=5") ==
        "srt://host:1?streamid=***&latency=5");
  CHECK(without_passwords("rtsp://camera/user=me_password=x_channel=1") ==
        "rtsp://camera/user=me_password=***");
  CHECK(without_passwords("rtmp://host/live/abcd-efgh-ijkl-mnop rtmp://host/live/door") ==
        "rtmp://host/live/*** rtmp://host/live/door");
  CHECK(without_passwords("lost rtmp://host/a?pass=x: gone") == "lost rtmp://host/a?pass=***: gone");
  for (const std::string harmless : {"", "://", "12:30@home.mp4", "http://me@host:80/a?b=c&d"}) {
    CHECK(without_passwords(harmless) == harmless);
  }
}

TEST_CASE("a run's utilization is its busy time over its elapsed time, in whatever order packets come") {
  const auto seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const GpuClocks start{.elapsed_ns = 9000, .busy_ns = 100};
  GpuClocks now = start;
  std::vector<Packet> packets;
  for (int batch = 0; batch < 10; ++batch) {
    const GpuClocks before = now;
    const std::int64_t busy = random() % 1000;
    now.busy_ns += busy;
    now.elapsed_ns += busy + 1 + random() % 1000;
    packets.insert(packets.end(), 1 + random() % 4, {.stats = {.gpu_interval = GpuInterval{before, now}}});
  }
  std::shuffle(packets.begin(), packets.end(), random);

  Totals totals;
  for (const Packet& packet : packets) totals.add(packet);
  CHECK(totals.gpu_utilization().value() == GpuInterval{start, now}.utilization());
}

TEST_CASE("a run's utilization leaves out the pause since an earlier run") {
  const GpuClocks earlier{1'000'000, 900'000};
  const GpuClocks first{5'000'000, 901'000};
  Totals totals;
  totals.add({.stats = {.gpu_interval = GpuInterval{earlier, first}, .latency_us = 2}});
  totals.add({.stats = {.gpu_interval = GpuInterval{first, {5'002'000, 903'000}}, .latency_us = 4}});
  CHECK(totals.gpu_utilization().value() == 0.75);
}

TEST_CASE("totals leave out what was not measured") {
  Totals totals;
  totals.add({.stats = {.psnr_y = 30.0}});
  totals.add({});
  totals.add({.stats = {.psnr_y = 40.0}});
  CHECK(totals.frames == 3);
  CHECK(totals.psnr_y.value().value() == 35);
  CHECK_FALSE(totals.stage_us[0].value().has_value());
  CHECK_FALSE(totals.gpu_utilization().has_value());
}

}  // namespace vpipe::io
