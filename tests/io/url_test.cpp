// URLs are tested on the parser alone, since a wrong reading would look a piece of a password up.

#include "io/base/url.hpp"

#include <array>
#include <string>

#include "io/base/ffmpeg.hpp"
#include "io/base/passwords.hpp"
#include "io/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/log.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

std::string parts_of(const std::string& text) {
  const auto url = Url::parse(text);
  return url ? url->user + ' ' + url->password.value_or("-") + ' ' + url->host + ' ' + url->rest : "refused";
}

/// The login, as FFmpeg will send it, and the host, as it will look it up.
std::string ffmpegs_reading(const std::string& url) {
  std::array<char, 256> login{};
  std::array<char, 256> host{};
  av_url_split(nullptr, 0, login.data(), login.size(), host.data(), host.size(), nullptr, nullptr, 0,
               url.c_str());
  return percent_decoded(login.data()) + ' ' + host.data();
}

std::string random_text(test::Random& random, std::string_view letters) {
  std::string text(random.between(1, 10), ' ');
  for (char& c : text) c = letters[random.between(0, static_cast<int>(letters.size()) - 1)];
  return text;
}

TEST_CASE("a password may hold the characters that end a host") {
  CHECK(parts_of("rtsp://me:p@ss@camera/live") == "me p@ss camera /live");
  CHECK(parts_of("rtsp://me:pa/ss@camera:554/live") == "me pa/ss camera:554 /live");
  CHECK(parts_of("rtsp://me:p@ss/w:rd@camera/live") == "me p@ss/w:rd camera /live");
  CHECK(parts_of("rtsp://me:12#34@camera") == "me 12#34 camera ");
  CHECK(parts_of("rtsp://me:123/4@10.0.0.5/live") == "me 123/4 10.0.0.5 /live");
  CHECK(parts_of("RTSP://me@home.example:p@s/s@camera.example/a?b") ==
        "me@home.example p@s/s camera.example /a?b");
  CHECK(parts_of("rtsp://me:p%40ss%zz@[::1]:554/a@b") == "me p@ss%zz [::1]:554 /a@b");
}

TEST_CASE("an @ in a path or a query is no password") {
  CHECK(parts_of("http://127.0.0.1:8000/v?password=ab@cd") == " - 127.0.0.1:8000 /v?password=ab@cd");
  CHECK(parts_of("https://site.example/@me/a.mp4") == " - site.example /@me/a.mp4");
  CHECK(parts_of("http://me:pw@nas:8000/clip@2x.mp4") == "me pw nas:8000 /clip@2x.mp4");
  CHECK(parts_of("http://nas:8000/v?u=me@home.example") == " - nas:8000 /v?u=me@home.example");
  CHECK(parts_of("srt://host:9000?streamid=#!::u=a@b.example") == " - host:9000 ?streamid=#!::u=a@b.example");
  CHECK(parts_of("udp://@:1234") == " - :1234 ");
}

TEST_CASE("a URL that has two readings, or no host, is refused without being quoted") {
  for (const std::string url :
       {"rtsp://me:S3CR@b.c/S3CR@camera/live", "http://me:S3CR@site.example/x@192.0.2.1/",
        "http://me:123/S3CR@camera", "rtsp://me:S3CR/live", "rtsp://me:S3CR@"}) {
    CHECK(parts_of(url) == "refused");
    CHECK(shown_name(url) == url.substr(0, 7) + "***");
    CHECK_THROWS_AS(url_for_ffmpeg(url), UsageError);
  }
  CHECK(url_for_ffmpeg("rtmp://me:p%40ss@host/a") == "rtmp://me:p@ss@host/a");
  CHECK_THROWS_AS(url_for_ffmpeg("rtmp://me:p%2Fss@host/a"), UsageError);
}

TEST_CASE("whatever the password, FFmpeg gets all of it and the right host, or nothing") {
  test::Random random(1);
  int accepted = 0;
  constexpr int kTrials = 3000;
  for (int i = 0; i < kTrials; ++i) {
    const std::string password = random_text(random, "@#/?:. &QZ19");
    const std::string host = std::array{"10.0.0.5", "camera.example", "camera"}[i % 3];
    const std::string typed =
        joined(std::array<std::string, 5>{"rtsp://me:", password, "@", host, ":554/live"}, "");
    const std::string right = joined(std::array{"me:" + password, host}, " ");
    CAPTURE(typed);
    REQUIRE(ffmpegs_reading(url_for_ffmpeg(with_login("rtsp://" + host + "/live", "me", password))) == right);
    REQUIRE(shown_name(typed).find_first_of("QZ") == std::string::npos);
    if (!Url::parse(typed)) continue;
    REQUIRE(ffmpegs_reading(url_for_ffmpeg(typed)) == right);
    ++accepted;
  }
  CHECK(accepted > kTrials * 9 / 10);
}

TEST_CASE("only what is known to be safe is shown") {
  const auto [url, shown, stem] = GENERATE(table<std::string, std::string, std::string>({
      {"rtsp://me:x@10.0.0.5:554/front-door", "rtsp://me:***@10.0.0.5:554/front-door", "front-door"},
      {"https://token@host/a/IMG_0042.MOV?sig=x", "https://***@host/***/IMG_0042.MOV?***", "IMG_0042"},
      {"rtsp://host/cam/realmonitor?pw=x&channel=2", "rtsp://host/***/realmonitor?channel=2&***",
       "realmonitor"},
      {"rtsp://host/user=me_passwd=a/b", "rtsp://host/***", "host"},
      {"rtsps://host:7441/aB3dE5gH7jK9mN1p", "rtsps://host:7441/***", "host-7441"},
      {"rtmp://host/live/key", "rtmp://host/***", "host"},
      {"http://host/live.m3u8#a b", "http://host/live.m3u8?***", "live"},
      {"srt://host:9000?streamid=publish:a:me:x", "srt://host:9000?***", "host-9000"},
  }));
  CHECK(shown_name(url) == shown);
  CHECK(plain_stem(url) == stem);
  CHECK(without_passwords("lost " + shown + ": gone") == "lost " + shown + ": gone");
}

TEST_CASE("URLs are found in any text") {
  CHECK(without_passwords("Opening 'http://host/a?jwt=x' failed") == "Opening 'http://host/a?***' failed");
  CHECK(without_passwords("rtsp://me:two words@camera, ftp://you:x@host.") ==
        "rtsp://me:***@camera, ftp://you:***@host.");
  CHECK(shown_name("me:secret@camera/live") == "***@camera/live");
  for (const std::string harmless : {"", "://", "a:// b", "12:30@home.mp4", "file:///a/b=c.mp4"})
    CHECK(without_passwords(harmless) == harmless);
}

}  // namespace
}  // namespace vpipe::io
